/* What became of a table between two of its definitions, `was` and `now`, and which definition
 * between them a Relation message shows. Pure. */
#pragma once

#include "postgres/source/catalog/table.h"
#include "postgres/source/follow/pgoutput.h"
#include "postgres/source/position.h"

#define PGS_NOWHERE SIZE_MAX

/* The index of the column with this attnum, or PGS_NOWHERE. */
size_t pgs_find_attnum(const struct pgs_table *table, int32_t attnum);

struct pgs_verdict {
    const char *reason; /* why only a copy can give the rows of `now`; or NULL */
    uint32_t xid;       /* of a transaction that may have rewritten them; or 0 */
};

/* A new partition is taken to have begun empty. `truncated_by` is a transaction in which the log
 * has shown a TRUNCATE of the whole table, or 0. */
struct pgs_verdict pgs_judge(const struct pgs_table *was, const struct pgs_table *now,
                             uint32_t truncated_by);

/* The text of a new column's value in the rows of `was`, or NULL. The verdict must be clean. */
const char *pgs_fill_text(const struct pgs_table *was, const struct pgs_table *now, size_t column);

/* Both are false for PGS_NOWHERE. */
bool pgs_has_type(const struct pgs_table *table, size_t column,
                  const struct pgs_attribute *attribute);
bool pgs_has_name(const struct pgs_table *table, size_t column,
                  const struct pgs_attribute *attribute);

/* Whether the message shows exactly the table's logged columns. If so, `places` gets the index of
 * the column for each attribute. */
bool pgs_relation_fits(const struct pgs_table *table, const struct pgs_message *relation,
                       size_t *places);

/* Whether the table has each enum label of a row whose message fits it. */
bool pgs_labels_known(const struct pgs_table *table, const struct pgs_tuple *tuple,
                      const size_t *places);

/* Zeroes those labels of a column, as the catalog has it, that were spelt after transaction `xid`:
 * the same word may have meant another then. Those of `was`, which may be NULL, stay. */
void pgs_labels_wind_back(struct pgs_column *column, const struct pgs_column *was, uint32_t xid,
                          struct arena *arena);

/* The definition under which transaction `xid` wrote to the message's leaf, with this name. The
 * verdict must be clean. NULL if none fits, or if it cannot be told which does. */
struct pgs_table *pgs_table_between(const struct pgs_table *was, const struct pgs_table *now,
                                    const struct pgs_message *relation, uint32_t xid,
                                    struct table_name name);
