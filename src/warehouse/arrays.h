/* Changes turned into one binary array a column: the parameters of sql_merge. Pure. */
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

/* Valid until the next call. */
struct pg_params arrays_build(struct arrays *arrays, const struct layout *layout,
                              struct change *const *changes, size_t count);

/* Frees the memory, and leaves it ready. */
void arrays_clear(struct arrays *arrays);
