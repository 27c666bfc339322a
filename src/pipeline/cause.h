/* The deleted row that set a cascade off. A sink's cascade reaches it too if it refers to itself,
 * directly or in a ring. But the log has its delete, which is to be its only event. */
#pragma once

#include "model/record.h"

struct cause;

/* For a cascade that starts in `child`. NULL if it is not a delete's. */
const struct cause *cause_new(struct arena *arena, const struct schema *child,
                              const struct record *cascade);

/* False where that is not sure, as the foreign key does not refer to the whole of the table's key.
 * Accepts NULL. */
bool cause_is_row(const struct cause *cause, const struct schema *schema, const struct value *row);
