/* The tables that the log has met, by name, and what it needs to follow each.
 * It belongs to the log's thread. */
#pragma once

#include "base/map.h"
#include "model/filter.h"
#include "mysql/binlog/rows.h"
#include "mysql/position.h"

struct followed {
    struct registry *registry;
    struct arena arena;
    struct table_name name;
    bool wanted;  /* the filter matches it */
    bool noticed; /* the pipeline has been told that it exists */

    uint64_t epoch;        /* the highest that it has had */
    struct schema *schema; /* NULL while it is not followed */
    bool has_start;
    struct position start; /* its copy holds the transactions that this covers */

    /* For the table map whose layout was last seen. */
    struct row_decoder *decoder;
    struct buffer layout;

    char *lost;          /* why the open transaction ends its following, or NULL */
    bool written;        /* the open transaction has rows of it */
    uint64_t written_at; /* the listener's mark before the last of them */
};

/* A zeroed struct with a filter is empty. */
struct registry {
    const struct filter *filter;
    bool fold_case;
    struct map by_name;
    struct map families; /* see family.h */
    struct buffer key;
};

/* Never NULL; the entry lives until registry_forget or registry_clear. */
struct followed *registry_get(struct registry *registry, struct table_name name);

/* NULL if there is no entry. */
struct followed *registry_find(struct registry *registry, struct table_name name);

/* In no order: start with *at = 0, and stop at NULL. No entry is added or freed meanwhile. */
struct followed *registry_next(const struct registry *registry, size_t *at);

/* Frees the entry of a table that is gone, unless it has ever had an epoch. */
void registry_forget(struct registry *registry, struct followed *table);
void registry_clear(struct registry *registry);

/* Does nothing for an epoch below the table's, which is an abandoned copy's. `start` may be NULL.
 */
void followed_begin(struct followed *table, struct schema *schema, uint64_t epoch,
                    const struct position *start);

/* Goes on with a new schema under the name of `to`, which is `from` or is not followed. */
void followed_move(struct followed *from, struct followed *to, struct schema *schema);

/* Holds a reference to the schema; NULL ends the following. */
void followed_set_schema(struct followed *table, struct schema *schema);
