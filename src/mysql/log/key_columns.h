/* Questions about the columns that a foreign key joins. */
#pragma once

#include "model/schema.h"

/* By name, in any letter case; column_count if there is none. */
size_t key_columns_find(const struct schema *schema, const char *name, size_t size);

/* Whether the parent's values find the child's rows, and if the action `copies` them, stay the
 * same there. */
bool key_columns_agree(const struct column *parent, const struct column *child, bool copies);

/* Whether a generated column's expression, which may be NULL, may use a column that is `set`. */
bool key_columns_feed(const struct schema *schema, const bool *set, const char *expression);
