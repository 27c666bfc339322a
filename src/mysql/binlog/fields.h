/* The tagged fields of payload and heartbeat events: a type, a size and a value each. Types, sizes
 * and numeric values are length-encoded integers. */
#pragma once

#include "base/cursor.h"

enum {
    FIELD_END = 0, /* has no size or value */
};

MUST_CHECK static inline bool field_number(struct cursor *in, uint64_t *out)
{
    if (!cursor_le(in, 1, out) || *out == 251 || *out == 255)
        return false;
    return *out < 251 || cursor_le(in, *out == 254 ? 8 : *out - 250, out);
}

MUST_CHECK static inline bool field_next(struct cursor *in, uint64_t *type, struct cursor *value)
{
    uint64_t size = 0;
    return field_number(in, type) && (*type == FIELD_END || field_number(in, &size)) &&
           cursor_split(in, size, value);
}
