/* The statements that read and write a table's rows. Relations are given quoted and qualified.
 * The text lives in the arena. Pure. */
#pragma once

#include "warehouse/layout.h"

const char *sql_create(struct arena *arena, const struct layout *layout, const char *relation);
const char *sql_add_key(struct arena *arena, const struct layout *layout, const char *relation,
                        const char *key_name);

/* Applies changes that are newer than the rows. It takes an array for each column, then one of
 * ops and one of versions. */
const char *sql_merge(struct arena *arena, const struct layout *layout, const char *relation);

/* These make `relation` equal to `shadow`. The second readies it for a new key. The third leaves
 * equal rows alone, unless `every_row`. */
const char *sql_delete_missing(struct arena *arena, const struct layout *layout,
                               const char *relation, const char *shadow);
const char *sql_delete_duplicates(struct arena *arena, const struct layout *layout,
                                  const char *relation);
const char *sql_merge_copy(struct arena *arena, const struct layout *layout, const char *relation,
                           const char *shadow, bool every_row);
