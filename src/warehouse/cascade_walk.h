/* The first half of cascade_sql's statement, which walks the plan and changes nothing. Pure. */
#pragma once

#include "warehouse/cascade_plan.h"
#include "warehouse/mode.h"

struct cascade_writer {
    struct cascade_plan *plan;
    struct arena *arena;
    struct buffer sql;
    struct mode_stamp stamp; /* of a row `s` that is to be written */
    const char *watched;
    struct buffer told; /* the queries of the changed rows */
};

/* Starts the statement with the queries `hit` and `doubt`, and sets the stamp. */
void cascade_walk(struct cascade_writer *w);

/* A slot's value in `hit AS h`, as the column would hold it. */
const char *cascade_walk_value(const struct cascade_writer *w, int set,
                               const struct layout_column *column);

/* A test of `node`, for the table's nodes that delete, or for those that update. */
const char *cascade_walk_among(const struct cascade_writer *w, size_t table, bool deleting,
                               bool updating);
