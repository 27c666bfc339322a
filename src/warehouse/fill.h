/* The value that a new column has in the rows that are already there. */
#pragma once

#include "warehouse/conn.h"

/* Gives it as an SQL literal in the scratch arena, or NULL for SQL's NULL, and counts what it
 * replaces. ERROR_STALE if it is too long to be a column's default. */
MUST_CHECK bool fill_literal(struct sink_conn *conn, uint32_t table_id,
                             const struct layout_column *column, const struct value *value,
                             const char **out, struct error *err);
