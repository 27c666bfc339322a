/* Dates and times as ISO 8601 text. */
#pragma once

#include "format/writer.h"
#include "model/value.h"

/* A present value of TYPE_DATE, TYPE_DATETIME, TYPE_TIMESTAMP or TYPE_TIME. It has `scale` digits
 * after the point, or more if it needs them. A day that does not exist keeps its numbers.
 * The year 0 is 1 BC, and the infinities are "infinity" and "-infinity". */
void times_write(struct writer *writer, enum type type, const struct value *value, uint32_t scale);
