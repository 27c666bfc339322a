#include "mysql/check/account.h"

#include <inttypes.h>
#include <mysqld_error.h>

#include "base/clock.h"
#include "base/text.h"
#include "mysql/check/rules.h"

/* Backticks mean the same under every sql_mode, but quotes are what people know. */
static const char *quote_account_part(struct exam *exam, const char *part)
{
    return strpbrk(part, "'\\") ? exam_quote(exam, part) : exam_text(exam, "'%s'", part);
}

static const char *ask(struct exam *exam, const char *sql, const char *otherwise)
{
    struct result rows = exam_query(exam, "account", sql);
    const char *answer = rows.row_count ? result_text(&rows, 0, 0) : NULL;
    return answer ? answer : otherwise;
}

static void set_role(struct exam *exam, const char *roles)
{
    exam_query(exam, "account", exam_text(exam, "SET ROLE %s", roles));
}

static void load_grants(struct exam *exam)
{
    exam->grants = exam_query(exam, "account", "SHOW GRANTS");
}

static const char *grant_line(const struct exam *exam, size_t row)
{
    const char *line = result_text(&exam->grants, row, 0);
    return line ? line : "";
}

static void load_roles(struct exam *exam)
{
    const char *active = ask(exam, "SELECT CURRENT_ROLE()", "NONE");
    set_role(exam, "ALL");
    const char *all = ask(exam, "SELECT CURRENT_ROLE()", "NONE");
    set_role(exam, active);
    if (strcmp(active, all) != 0) {
        exam->active_roles = active;
        exam->all_roles = all;
    }
}

void account_load(struct exam *exam)
{
    char *user = arena_strdup(&exam->arena, ask(exam, "SELECT CURRENT_USER()", ""));
    char *at = strrchr(user, '@');
    if (at)
        *at = '\0';
    exam->account = exam_text(exam, "%s@%s", quote_account_part(exam, user),
                              quote_account_part(exam, at ? at + 1 : "%"));
    load_grants(exam);
    bool has_roles = false;
    for (size_t row = 0; row < exam->grants.row_count; row++)
        has_roles |= rules_grant_roles(grant_line(exam, row));
    if (has_roles && !exam->server->mariadb)
        load_roles(exam);
}

/* On every database: with a partial revoke, each has to be asked about. */
static bool granted_globally(const struct exam *exam, const char *privilege)
{
    bool granted = false;
    for (size_t row = 0; row < exam->grants.row_count; row++) {
        const char *line = grant_line(exam, row);
        if (text_starts_with(line, "REVOKE ") && strstr(line, privilege))
            return false;
        granted |= rules_grant_globally(line, privilege);
    }
    return granted;
}

static const char *unused_name(struct exam *exam)
{
    return exam_text(exam, "tailrace_check_%" PRId64, clock_wall_us());
}

const char *account_position_sql(const struct exam *exam)
{
    return server_is_mysql_since(exam->server, 80200) ? "SHOW BINARY LOG STATUS"
                                                      : "SHOW MASTER STATUS";
}

bool account_sees_position(struct exam *exam, struct table_name on)
{
    (void)on;
    return exam_try(exam, account_position_sql(exam), NULL) != ER_SPECIFIC_ACCESS_DENIED_ERROR;
}

/* The list of replicas takes the same privilege as the binlog itself, except on MariaDB. */
bool account_reads_binlog(struct exam *exam, struct table_name on)
{
    (void)on;
    if (exam->server->mariadb)
        return granted_globally(exam, "REPLICATION SLAVE");
    const char *sql = exam->server->version >= 80022 ? "SHOW REPLICAS" : "SHOW SLAVE HOSTS";
    return exam_try(exam, sql, NULL) != ER_SPECIFIC_ACCESS_DENIED_ERROR;
}

bool account_flushes(struct exam *exam, struct table_name on)
{
    (void)on;
    for (size_t row = 0; row < exam->grants.row_count; row++)
        if (rules_grant_globally(grant_line(exam, row), "RELOAD") ||
            rules_grant_globally(grant_line(exam, row), "FLUSH_TABLES"))
            return true;
    return false;
}

/* LOCK TABLES is checked on the database first, and only then SELECT on the table. */
bool account_locks_db(struct exam *exam, struct table_name on)
{
    if (granted_globally(exam, "LOCK TABLES"))
        return true;
    on.table = unused_name(exam);
    const char *sql = exam_text(exam, "LOCK TABLES %s READ", exam_quote_table(exam, on));
    return exam_try(exam, sql, NULL) != ER_DBACCESS_DENIED_ERROR;
}

static unsigned try_select(struct exam *exam, const char *columns, struct table_name name)
{
    return exam_try(
        exam, exam_text(exam, "SELECT %s FROM %s LIMIT 0", columns, exam_quote_table(exam, name)),
        NULL);
}

static bool is_denial(unsigned code)
{
    return code == ER_DBACCESS_DENIED_ERROR || code == ER_TABLEACCESS_DENIED_ERROR ||
           code == ER_COLUMNACCESS_DENIED_ERROR;
}

bool account_selects_db(struct exam *exam, struct table_name on)
{
    on.table = unused_name(exam);
    return granted_globally(exam, "SELECT") || !is_denial(try_select(exam, "1", on));
}

/* Only an account that may read every column is told that one does not exist. */
bool account_selects_table(struct exam *exam, struct table_name on)
{
    return !is_denial(try_select(exam, unused_name(exam), on));
}

bool account_selects_some_columns(struct exam *exam, struct table_name name)
{
    return !is_denial(try_select(exam, "1", name));
}

static bool passes_with(struct exam *exam, const char *roles, privilege_test *test,
                        struct table_name on)
{
    struct result grants = exam->grants;
    set_role(exam, roles);
    load_grants(exam);
    bool passes = test(exam, on);
    set_role(exam, exam->active_roles ? exam->active_roles : "NONE");
    exam->grants = grants;
    return passes;
}

/* MariaDB has one role active at most, so another is of use only while none is. */
static const char *mariadb_role_that_passes(struct exam *exam, privilege_test *test,
                                            struct table_name on)
{
    struct result roles = exam_query(exam, "account",
                                     "SELECT role_name FROM information_schema.applicable_roles "
                                     "WHERE grantee = CURRENT_USER() AND CURRENT_ROLE() IS NULL");
    for (size_t row = 0; row < roles.row_count; row++) {
        const char *role = exam_quote(exam, result_text(&roles, row, 0));
        if (passes_with(exam, role, test, on))
            return role;
    }
    return NULL;
}

const char *account_fix(struct exam *exam, privilege_test *test, struct table_name on,
                        const char *privileges, const char *scope)
{
    const char *role = exam->server->mariadb ? mariadb_role_that_passes(exam, test, on) : NULL;
    if (role)
        return exam_text(exam, "SET DEFAULT ROLE %s FOR %s;", role, exam->account);
    if (exam->all_roles && passes_with(exam, "ALL", test, on))
        return exam_text(exam, "SET DEFAULT ROLE %s TO %s;", exam->all_roles, exam->account);
    return exam_text(exam, "GRANT %s ON %s TO %s;", privileges, scope, exam->account);
}

const char *account_db_scope(struct exam *exam, const char *db)
{
    bool has_wildcards = !exam_variable_is(exam, "partial_revokes", "ON");
    struct buffer pattern = {0};
    for (; *db; db++) {
        if (has_wildcards && strchr("_%\\", *db))
            buffer_add_byte(&pattern, '\\');
        buffer_add_byte(&pattern, (uint8_t)*db);
    }
    const char *scope = exam_text(exam, "%s.*", exam_quote(exam, buffer_text(&pattern)));
    buffer_free(&pattern);
    return scope;
}
