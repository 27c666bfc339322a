/* The one statement that performs any number of a plan's cascades. Pure. */
#pragma once

#include "warehouse/cascade_plan.h"

enum {
    /* The cascades must be performed in smaller groups. Never said of a single one. */
    CASCADE_SPLIT = 0,
};

/* $1 is the lowest version. For each root there follow arrays: of versions, of each key column's
 * old values, and of each slot's new ones. A stamped plan's transaction and commit time come last.
 *
 * It gives no row if all went well. Otherwise it gives CASCADE_SPLIT, having changed nothing, or
 * one more than the index of a table whose rows it cannot be sure of.
 *
 * `watched` is NULL, or the stream's name. Then that outcome has more columns, all NULL, and is
 * followed by the rows that are changed, in the cascades' order. Each has a NULL, the table's
 * index, the cascade's version, and the columns of witness.h. */
const char *cascade_sql(struct cascade_plan *plan, const char *watched);
