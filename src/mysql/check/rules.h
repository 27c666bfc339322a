/* The rules that a server prints as text: grants, binlog filters, replication filters. No I/O. */
#pragma once

#include "model/schema.h"

/* Whether a line of SHOW GRANTS gives a privilege ON *.*, by name or as ALL PRIVILEGES. */
bool rules_grant_globally(const char *line, const char *privilege);

/* Whether a line of SHOW GRANTS gives roles. */
bool rules_grant_roles(const char *line);

/* Comma-separated lists, as the SHOW ... STATUS statements print them. NULL is an empty list. */
struct log_filter {
    const char *do_db;
    const char *ignore_db;
    const char *do_table;
    const char *ignore_table;
    const char *wild_do_table;
    const char *wild_ignore_table;
};

bool rules_filter_is_empty(const struct log_filter *filter);

/* Whether the filter drops the table's row events. */
bool rules_filter_hides(const struct log_filter *filter, struct table_name name, bool fold_case);
