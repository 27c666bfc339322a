#include "mysql/check/filters.h"

#include "mysql/check/account.h"
#include "mysql/check/rules.h"
#include "mysql/check/settings.h"

/* Columns of SHOW BINARY LOG STATUS and SHOW REPLICA STATUS, whose names vary by version. */
enum {
    BINLOG_DO_DB = 2,
    BINLOG_IGNORE_DB,
};

enum {
    REPLICATE_DO_DB = 12,
    REPLICATE_IGNORE_DB,
    REPLICATE_DO_TABLE,
    REPLICATE_IGNORE_TABLE,
    REPLICATE_WILD_DO_TABLE,
    REPLICATE_WILD_IGNORE_TABLE,
    MARIADB_LEADING_COLUMNS = 2, /* that SHOW ALL SLAVES STATUS has before those */
};

static const char *binlog_fix(struct exam *exam, const struct log_filter *filter, const char *db)
{
    if (filter->do_db && *filter->do_db)
        return exam_text(exam, "Add a line binlog-do-db = %s under [mysqld] in my.cnf.", db);
    return exam_text(exam, "Remove the line binlog-ignore-db = %s from my.cnf.", db);
}

void filters_check_binlog(struct exam *exam)
{
    struct result rows;
    exam_try(exam, account_position_sql(exam), &rows);
    if (!rows.row_count || rows.column_count <= BINLOG_IGNORE_DB)
        return;
    struct log_filter filter = {.do_db = result_text(&rows, 0, BINLOG_DO_DB),
                                .ignore_db = result_text(&rows, 0, BINLOG_IGNORE_DB)};
    struct culprits hidden = {0};
    for (size_t i = 0; i < exam->dbs.count; i++) {
        struct table_name db = {exam->dbs.names[i].db, "*"};
        if (rules_filter_hides(&filter, db, exam->server->fold_case))
            culprits_add(&exam->arena, &hidden, db, binlog_fix(exam, &filter, db.db));
    }
    if (hidden.count)
        exam_fail(exam, "binlog_filters",
                  exam_text(exam, "%s Then restart the server.", buffer_text(&hidden.fixes)),
                  "A binlog filter keeps changes to %s out of the binlog, so they would never "
                  "reach the stream.",
                  hidden.names);
    else if (!rules_filter_is_empty(&filter))
        exam_warn(exam, "binlog_filters",
                  "Remove every binlog-do-db and binlog-ignore-db line from my.cnf, and restart "
                  "the server.",
                  "The binlog filters hide no captured table's rows. But they judge DDL by the "
                  "session's default database, so an ALTER or TRUNCATE run from a filtered "
                  "database, or from none, may not be logged.");
    else
        exam_pass(exam, "binlog_filters", "The binlog has no filters.");
    culprits_free(&hidden);
}

static const char *replica_word(const struct exam *exam)
{
    return server_is_mysql_since(exam->server, 80022) ? "REPLICA" : "SLAVE";
}

static void check_logs_updates(struct exam *exam, bool is_replica)
{
    const char *name = "log_replica_updates";
    const char *variable = *exam_variable(exam, name) ? name : "log_slave_updates";
    if (!is_replica)
        exam_pass(exam, name, "The server is not a replica.");
    else if (exam_variable_is(exam, variable, "ON"))
        exam_pass(exam, name, "The server is a replica, and %s is ON.", variable);
    else
        exam_fail(exam, name, settings_restart_fix(exam, variable, "ON"),
                  "The server is a replica and %s is OFF, so its binlog lacks all that it "
                  "replicates. If it is a replica no longer, run RESET %s ALL instead.",
                  variable, replica_word(exam));
}

/* With several sources, each channel often brings its own databases. */
static bool every_channel_hides(const struct exam *exam, const struct result *channels,
                                struct table_name name)
{
    size_t first = exam->server->mariadb ? MARIADB_LEADING_COLUMNS : 0;
    for (size_t row = 0; row < channels->row_count; row++) {
        struct log_filter filter = {
            .do_db = result_text(channels, row, first + REPLICATE_DO_DB),
            .ignore_db = result_text(channels, row, first + REPLICATE_IGNORE_DB),
            .do_table = result_text(channels, row, first + REPLICATE_DO_TABLE),
            .ignore_table = result_text(channels, row, first + REPLICATE_IGNORE_TABLE),
            .wild_do_table = result_text(channels, row, first + REPLICATE_WILD_DO_TABLE),
            .wild_ignore_table = result_text(channels, row, first + REPLICATE_WILD_IGNORE_TABLE),
        };
        if (!rules_filter_hides(&filter, name, exam->server->fold_case))
            return false;
    }
    return true;
}

static void check_replica_filters(struct exam *exam, const struct result *channels)
{
    struct culprits hidden = {0};
    for (size_t i = 0; i < exam->wanted.count; i++)
        if (every_channel_hides(exam, channels, exam->wanted.names[i]))
            culprits_add(&exam->arena, &hidden, exam->wanted.names[i], NULL);
    if (hidden.count)
        exam_fail(exam, "replication_filters",
                  "Point source.url at the primary, or add those tables to exclude_tables, or "
                  "rebuild the replica without the replicate-* options that leave them out.",
                  "This replica's replication filters leave out %s, so changes at the primary "
                  "would never reach the stream.",
                  hidden.names);
    else
        exam_pass(exam, "replication_filters", "No replication filter hides a captured table.");
    culprits_free(&hidden);
}

/* MariaDB shows its sources only under a privilege that the stream does not need. */
static void check_unseen_sources(struct exam *exam)
{
    struct result rows =
        exam_query(exam, "log_replica_updates", "SHOW GLOBAL STATUS LIKE 'Slaves\\_running'");
    const char *count = rows.row_count && rows.column_count == 2 ? result_text(&rows, 0, 1) : NULL;
    bool running = count && strcmp(count, "0") != 0;
    bool has_replicated = *exam_variable(exam, "gtid_slave_pos");
    if (running || !has_replicated)
        check_logs_updates(exam, running);
    if (running || has_replicated)
        exam_warn(exam, "replication_filters",
                  exam_text(exam, "GRANT SLAVE MONITOR ON *.* TO %s;", exam->account),
                  "The server is or was a replica, but %s lacks SLAVE MONITOR, so what it "
                  "replicates could not be checked.",
                  exam->account);
}

void filters_check_replica(struct exam *exam)
{
    bool mariadb = exam->server->mariadb;
    const char *sql =
        mariadb ? "SHOW ALL SLAVES STATUS" : exam_text(exam, "SHOW %s STATUS", replica_word(exam));
    struct result channels;
    if (exam_try(exam, sql, &channels) != 0) {
        if (mariadb)
            check_unseen_sources(exam);
        return;
    }
    check_logs_updates(exam, channels.row_count > 0);
    if (channels.row_count &&
        channels.column_count > MARIADB_LEADING_COLUMNS + REPLICATE_WILD_IGNORE_TABLE)
        check_replica_filters(exam, &channels);
}
