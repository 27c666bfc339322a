/* One column of one row image to a value. */
#pragma once

#include "mysql/binlog/plan.h"

/* What reading takes besides the column's plan. Its owner frees `scratch`. */
struct cell_reader {
    unsigned server_version;
    struct arena *arena;
    struct buffer scratch;
};

/* Takes the bytes of a value that is not NULL. */
MUST_CHECK static inline bool cell_take(const struct column_plan *plan, struct cursor *row,
                                        struct cursor *out)
{
    uint64_t size = plan->size;
    return (!plan->size_bytes || cursor_le(row, plan->size_bytes, &size)) &&
           cursor_split(row, size, out);
}

/* The value borrows from `cell`, the plan and the arena. Fails as rows_next does. */
MUST_CHECK bool cell_read(struct cell_reader *reader, const struct column_plan *plan,
                          struct cursor cell, struct value *out, struct error *err);

/* The same for a JSON cell that holds the differences from `before`. */
MUST_CHECK bool cell_read_partial(struct cell_reader *reader, const struct value *before,
                                  struct cursor cell, struct value *out, struct error *err);
