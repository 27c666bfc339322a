/* Changes turned into a statement's parameters: a binary array for each column, one of ops and one
 * of versions. CHANGE_ADD and CHANGE_REMOVE add one of counts. CHANGE_PATCH adds one of masks, with
 * a byte for each column that is 1 if it is absent, and one for each column of the old key. Pure.
 */
#pragma once

#include "postgres/pg.h"
#include "warehouse/changes.h"
#include "warehouse/layout.h"

/* Reused from one statement to the next. A zeroed struct is ready. */
struct arrays {
    struct buffer *buffers;
    struct pg_param *params;
    size_t capacity;
};

/* The changes have one table and one form. Valid until the next call. */
struct pg_params arrays_build(struct arrays *arrays, const struct layout *layout,
                              struct change *const *changes, size_t count);

/* One array of `count` fields, in the arena. Not for vectors. */
struct pg_param arrays_wrap(struct arena *arena, enum type type, size_t count, struct span fields);

/* Frees the memory, and leaves it ready. */
void arrays_clear(struct arrays *arrays);
