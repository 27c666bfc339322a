/* Between MySQL's own text and the texts of model/audit.h. No I/O. */
#pragma once

#include "mysql/key_range.h"

/* Adds the expression that selects a column. */
void verify_add_column(struct buffer *sql, const struct column *column);

/* The text for what that expression gave: the cell itself, or else the contents of `room`. */
struct span verify_text(const struct column *column, struct span cell, struct buffer *room);

/* Adds a condition that holds for the row with this key of a sink's, and seldom for others. */
void verify_add_key(struct buffer *sql, const struct schema *schema, const struct key_order *order,
                    const char *const *parts);
