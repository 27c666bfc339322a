/* What an output's settings make of one definition of a table, at one place in the journal. Pure.
 */
#pragma once

#include "model/event.h"
#include "model/output.h"
#include "output/history.h"
#include "shape/shape.h"

/* All is borrowed, for as long as any view lives. */
struct viewpoint {
    const struct output *output;
    struct span mask_key;
    struct history *history;
    const struct map *present; /* see outputs_examine; NULL stands for every table */
};

struct view {
    struct arena arena;
    struct schema *schema; /* the journal's */
    bool wanted;
    bool hides; /* rules keep out or mask some of its columns */

    /* At most one is set, and neither if the output has no rules or no column is known. */
    struct shape *shape;
    struct error *misfit;

    /* For EVENT_SCHEMA: each shown column's place among those that were shown before. */
    const size_t *origins;
};

bool view_wants(const struct output *output, struct table_name name);

/* Of the event's table. What is to be remembered of it goes into the history. */
struct view *view_new(const struct viewpoint *viewpoint, const struct event *event);
void view_free(struct view *view); /* accepts NULL */
