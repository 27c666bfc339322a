/* A table's records, as its shape makes them. Results borrow from the record and the arena. Pure.
 */
#pragma once

#include "shape/shape.h"

enum change_outcome {
    CHANGE_PASSES,
    CHANGE_VANISHES,   /* the filter keeps the row out, before and after */
    CHANGE_UNKNOWABLE, /* the log left out values that it takes */
};

/* An insert, update or delete. */
enum change_outcome change_row(struct shape *shape, const struct record *record, bool in_full,
                               struct arena *arena, struct record *out);

/* A RECORD_ALTER that takes the table from one shape to the other. Gives NULL, or why the rows that
 * a sink has cannot be brought to the new one. */
const char *change_alter(const struct shape *from, struct shape *to, const struct record *record,
                         struct arena *arena, struct record *out);
