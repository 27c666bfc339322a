/* The privileges that a stream needs, and the lock that they leave its copies. */
#pragma once

#include "mysql/check/exam.h"

void grants_check_replication(struct exam *exam);

/* Both come after tables_load. */
void grants_check_select(struct exam *exam);
void grants_check_lock(struct exam *exam);

/* The SQL that lets the account read what a pattern names, or NULL if it may already. The
 * pattern's database has no wildcard. */
const char *grants_select_fix(struct exam *exam, struct table_name pattern);

/* The SQL that lets the account lock the tables of a database. */
const char *grants_lock_fix(struct exam *exam, struct table_name db);
