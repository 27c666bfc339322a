/* The value that a new column has in the rows that exist. */
#pragma once

#include "mysql/ddl/clauses.h"

/* The clause's column is resolved. */
bool fill_value(struct parser *p, const struct column_clause *clause, struct value *out);

/* For fill.c. Each returns false, with no reason given, if the value is not certain. */
bool fill_number(struct parser *p, const struct column *column, const struct literal *literal,
                 struct value *out);
bool fill_time(struct parser *p, const struct column *column, const struct literal *literal,
               struct value *out);
