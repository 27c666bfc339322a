/* Changes of a column's type that change no value. */
#pragma once

#include "model/schema.h"

/* Whether every value that `from` can hold is the same value in `to`. NULL is not asked about,
 * since a column that stops taking it shows its readers nothing new. */
bool widening_keeps_values(const struct column *from, const struct column *to);

/* Whether the labels of `from` are the first of `to`. */
bool widening_appends_labels(const struct column *from, const struct column *to);
