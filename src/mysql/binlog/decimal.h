/* MySQL's binary DECIMAL to text. */
#pragma once

#include "base/cursor.h"

enum {
    DECIMAL_MAX_DIGITS = 81,                     /* inside JSON; a column has at most 65 */
    DECIMAL_TEXT_BYTES = DECIMAL_MAX_DIGITS + 3, /* a sign, a leading zero and a point */
};

bool decimal_is_shape(unsigned precision, unsigned scale);

/* The stored size of a shape that decimal_is_shape accepts. */
size_t decimal_size(unsigned precision, unsigned scale);

/* Writes at most precision + 3 bytes, with no NUL: exactly `scale` digits after the point, and no
 * sign on a zero. Returns their count, or 0 for damaged bytes. */
size_t decimal_to_text(struct cursor in, unsigned precision, unsigned scale, char *out);
