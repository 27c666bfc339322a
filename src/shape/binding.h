/* Which rules apply to a table, and to which of its columns, under the names that they have now.
 * Pure. */
#pragma once

#include "model/rule.h"
#include "shape/lineage.h"
#include "shape/where.h"

struct bound_column {
    bool withheld;
    bool filtered;                    /* a `where` reads it */
    const struct column_steps *steps; /* or NULL */
};

struct binding {
    struct rule naming; /* only its mode and target count */
    struct bound_column *columns;
    const struct where **filters; /* a row must pass them all */
    size_t filter_count;
    bool has_allowlist;
    struct lineage lineage; /* what to remember from now on */
};

/* `out` borrows from all the arguments. Fails with ERROR_TABLE if the rules name a column that the
 * table lacks, or contradict each other. */
MUST_CHECK bool binding_make(const struct rules *rules, const struct schema *schema,
                             const struct lineage *past, struct arena *arena, struct binding *out,
                             struct error *err);

/* Whether the rule matches the table by its name or by a former one. */
bool binding_applies(const struct rule *rule, struct table_name name, const struct lineage *past);

/* Whether the column's values are kept out or masked, and not just cleaned up. */
bool binding_hides(const struct bound_column *column);
