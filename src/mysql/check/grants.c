#include "mysql/check/grants.h"

#include "mysql/check/account.h"

static const struct table_name SERVER = {"", ""};

static void require_global(struct exam *exam, const char *name, privilege_test *test,
                           const char *privilege, const char *purpose)
{
    if (test(exam, SERVER))
        exam_pass(exam, name, "%s has %s.", exam->account, privilege);
    else
        exam_fail(exam, name, account_fix(exam, test, SERVER, privilege, "*.*"),
                  "%s lacks %s, which it needs to %s.", exam->account, privilege, purpose);
}

void grants_check_replication(struct exam *exam)
{
    require_global(exam, "grant_replication_slave", account_reads_binlog, "REPLICATION SLAVE",
                   "read the binlog");
    require_global(exam, "grant_replication_client", account_sees_position,
                   exam->server->mariadb ? "BINLOG MONITOR" : "REPLICATION CLIENT",
                   "see the binlog's position and filters");
}

static const char *db_select_fix(struct exam *exam, struct table_name name)
{
    return account_fix(exam, account_selects_db, name, "SELECT", account_db_scope(exam, name.db));
}

static const char *table_select_fix(struct exam *exam, struct table_name name)
{
    return account_fix(exam, account_selects_table, name, "SELECT", exam_quote_table(exam, name));
}

const char *grants_select_fix(struct exam *exam, struct table_name pattern)
{
    if (filter_has_wildcard(pattern.table))
        return account_selects_db(exam, pattern) ? NULL : db_select_fix(exam, pattern);
    return account_selects_table(exam, pattern) ? NULL : table_select_fix(exam, pattern);
}

struct select_gaps {
    struct culprits unreadable;
    struct culprits by_column;
    struct culprits by_table; /* patterns whose other tables cannot be seen */
};

static void add_table_gap(struct exam *exam, struct table_name name, const char *db_fix,
                          struct select_gaps *gaps)
{
    struct culprits *kind =
        account_selects_some_columns(exam, name) ? &gaps->by_column : &gaps->unreadable;
    culprits_add(&exam->arena, kind, name, db_fix ? db_fix : table_select_fix(exam, name));
}

/* Whether a pattern with a wildcard for its table reaches into the database, and which. */
static const char *wildcard_in(const struct exam *exam, const char *db)
{
    const struct filter *filter = &exam->options->filter;
    for (size_t i = 0; i < filter->include_count; i++) {
        struct filter one = {.include = &filter->include[i],
                             .include_count = 1,
                             .is_system_db = filter->is_system_db};
        if (filter_has_wildcard(one.include->table) &&
            filter_matches_db(&one, db, exam->server->fold_case))
            return one.include->table;
    }
    return NULL;
}

static void find_db_gaps(struct exam *exam, struct table_name db, struct select_gaps *gaps)
{
    bool whole_db = account_selects_db(exam, db);
    const char *wildcard = whole_db ? NULL : wildcard_in(exam, db.db);
    const char *db_fix = wildcard ? db_select_fix(exam, db) : NULL;
    size_t readable_before = exam->readable.count;
    for (size_t i = 0; i < exam->wanted.count; i++) {
        struct table_name name = exam->wanted.names[i];
        if (strcmp(name.db, db.db) != 0)
            continue;
        if (whole_db || account_selects_table(exam, name))
            exam->readable.names[exam->readable.count++] = name;
        else
            add_table_gap(exam, name, db_fix, gaps);
    }
    if (wildcard && exam->readable.count > readable_before)
        culprits_add(&exam->arena, &gaps->by_table, (struct table_name){db.db, wildcard}, db_fix);
}

static void report_select_gaps(struct exam *exam, struct select_gaps *gaps)
{
    if (gaps->unreadable.count)
        (gaps->unreadable.count < exam->wanted.count ? exam_fail_tables : exam_fail)(
            exam, "grant_select", buffer_text(&gaps->unreadable.fixes),
            "%s lacks SELECT on %s, which it needs to copy the rows.", exam->account,
            gaps->unreadable.names);
    if (gaps->by_column.count)
        exam_fail_tables(
            exam, "grant_select_columns", buffer_text(&gaps->by_column.fixes),
            "%s has only column-level SELECT on %s. That hides the other columns "
            "and the table's definition, and the binlog cannot be decoded without them.",
            exam->account, gaps->by_column.names);
    if (gaps->by_table.count)
        exam_warn(exam, "grant_select", buffer_text(&gaps->by_table.fixes),
                  "%s has SELECT only on single tables of %s. Any others that match are invisible "
                  "to it, and are not captured.",
                  exam->account, gaps->by_table.names);
}

void grants_check_select(struct exam *exam)
{
    struct select_gaps gaps = {0};
    for (size_t i = 0; i < exam->dbs.count; i++)
        find_db_gaps(exam, exam->dbs.names[i], &gaps);
    report_select_gaps(exam, &gaps);
    if (exam->wanted.count && exam->readable.count == exam->wanted.count && !gaps.by_table.count)
        exam_pass(exam, "grant_select", "%s has SELECT on every table that matches.",
                  exam->account);
    culprits_free(&gaps.unreadable);
    culprits_free(&gaps.by_column);
    culprits_free(&gaps.by_table);
}

/* Only one database-level grant applies to a database. A new one could take the place of a
 * wildcard's, so it repeats SELECT. */
const char *grants_lock_fix(struct exam *exam, struct table_name db)
{
    return account_fix(exam, account_locks_db, db,
                       account_selects_db(exam, db) ? "SELECT, LOCK TABLES" : "LOCK TABLES",
                       account_db_scope(exam, db.db));
}

static void check_table_locks(struct exam *exam, struct culprits *unlockable)
{
    const char *name = "snapshot_lock";
    const char *fix = buffer_text(&unlockable->fixes);
    if (!unlockable->count)
        exam_pass(exam, name, "A copy will start under a brief LOCK TABLES ... READ of its table.");
    else if (exam->options->lock == LOCK_TABLES)
        exam_fail(exam, name, fix, "snapshot.lock is \"tables\", but %s lacks LOCK TABLES on %s.",
                  exam->account, unlockable->names);
    else if (exam->server->gtids)
        exam_pass(exam, name, "Copies of %s will take no lock, since GTIDs are on.%s",
                  unlockable->names,
                  unlockable->count < exam->dbs.count ? " The others will use LOCK TABLES." : "");
    else if (account_flushes(exam, SERVER))
        exam_warn(exam, name, fix,
                  "Copies of %s will start under FLUSH TABLES WITH READ LOCK, which briefly stops "
                  "every write on the server. LOCK TABLES would stop only one table's.",
                  unlockable->names);
    else
        exam_fail(exam, name, fix,
                  "No copy of %s can be matched to a binlog position: GTIDs are off, and %s has "
                  "neither LOCK TABLES nor RELOAD.",
                  unlockable->names, exam->account);
}

static void check_global_lock(struct exam *exam)
{
    if (account_flushes(exam, SERVER))
        exam_pass(exam, "snapshot_lock",
                  "A copy will start under a brief FLUSH TABLES WITH READ LOCK.");
    else
        exam_fail(exam, "snapshot_lock",
                  account_fix(exam, account_flushes, SERVER, "RELOAD", "*.*"),
                  "snapshot.lock is \"global\", but %s lacks RELOAD, which FLUSH TABLES WITH READ "
                  "LOCK needs.",
                  exam->account);
}

static void check_no_lock(struct exam *exam)
{
    if (exam->server->gtids)
        exam_pass(exam, "snapshot_lock", "Copies will take no lock, since GTIDs are on.");
    else
        exam_fail(exam, "snapshot_lock",
                  "Set snapshot = { lock = \"auto\"; }; in the settings, or turn gtid_mode ON.",
                  "snapshot.lock is \"none\", but without GTIDs a copy that takes no lock can "
                  "lose rows.");
}

void grants_check_lock(struct exam *exam)
{
    if (exam->options->lock == LOCK_GLOBAL) {
        check_global_lock(exam);
    } else if (exam->options->lock == LOCK_NONE) {
        check_no_lock(exam);
    } else if (exam->dbs.count) {
        struct culprits unlockable = {0};
        for (size_t i = 0; i < exam->dbs.count; i++) {
            struct table_name db = {exam->dbs.names[i].db, "*"};
            if (!account_locks_db(exam, db))
                culprits_add(&exam->arena, &unlockable, db, grants_lock_fix(exam, db));
        }
        check_table_locks(exam, &unlockable);
        culprits_free(&unlockable);
    }
}
