/* What the account may do.
 *
 * Wherever it can, this asks the server, by a statement that passes its privilege check and then
 * does nothing: on a table or a column that does not exist. Roles, database wildcards (of which
 * only one applies to a database) and partial revokes then count exactly as they will later. */
#pragma once

#include "mysql/check/exam.h"

void account_load(struct exam *exam);

/* Each tells whether the account has a privilege. They ignore the part of `on` that is narrower
 * than the privilege. */
typedef bool privilege_test(struct exam *exam, struct table_name on);
privilege_test account_reads_binlog;  /* REPLICATION SLAVE */
privilege_test account_sees_position; /* REPLICATION CLIENT */
privilege_test account_flushes;       /* RELOAD or FLUSH_TABLES */
privilege_test account_locks_db;      /* LOCK TABLES */
privilege_test account_selects_db;    /* SELECT on every table, present and future */
privilege_test account_selects_table; /* SELECT on every column, present and future */

/* Whether SELECT is granted on at least one of a table's columns. */
bool account_selects_some_columns(struct exam *exam, struct table_name name);

/* The SQL that makes a test pass: SET DEFAULT ROLE if a role that is granted but not active would
 * do, or else a GRANT of `privileges` on `scope`. */
const char *account_fix(struct exam *exam, privilege_test *test, struct table_name on,
                        const char *privileges, const char *scope);

/* `db`.* for a GRANT, with the characters that would be wildcards there escaped. */
const char *account_db_scope(struct exam *exam, const char *db);

/* The statement that shows the binlog's end and its filters. */
const char *account_position_sql(const struct exam *exam);
