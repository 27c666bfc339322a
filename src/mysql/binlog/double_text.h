/* A double as MySQL prints it. */
#pragma once

#include "base/buffer.h"

/* Adds the fewest digits that read back as `number`, which is finite: "0.25", "-3", "1.5e-20". */
void double_text_add(struct buffer *out, double number);
