/* How a filter orders two values of a column. */
#pragma once

#include "model/schema.h"

enum order {
    ORDER_NONE, /* the type has none */
    ORDER_SIGNED,
    ORDER_UNSIGNED,
    ORDER_MOMENT,
    ORDER_DECIMAL,
    ORDER_REAL,
    ORDER_BYTES,
    ORDER_TEXT,
};

struct ordering {
    enum order order;
    bool any_case; /* text alone */
    bool padded;   /* text alone: spaces at the end do not count */
};

/* `binary` passes over the column's collation. */
struct ordering where_ordering(const struct column *column, bool binary);

/* Negative, zero or positive. Both values are present, and neither is a bad date. As in
 * PostgreSQL, NaN equals itself and is above all other numbers. */
int where_order(const struct ordering *ordering, const struct value *a, const struct value *b);
