/* A double in the fewest digits, laid out as MySQL does. */
#pragma once

#include "base/buffer.h"

/* Adds the fewest digits that read back as `number`, which is finite: "0.25", "-3", "1.5e-20". */
void double_text_add(struct buffer *out, double number);

/* The double whose digits are the fewest that read back as this float: 0.1 for 0.1F. */
double double_text_widen(float number);
