/* The statements for a table with no key, in the manner of sql.h. Pure. */
#pragma once

#include "warehouse/layout.h"

/* Insert and delete so many copies of each row; arrays.h has their parameters. A copy that is
 * not there to delete is ERROR_STALE. */
const char *multiset_add(struct arena *arena, const struct layout *layout, const char *relation);
const char *multiset_remove(struct arena *arena, const struct layout *layout, const char *relation);

/* A subquery of the ctids of the copies that `relation` has beyond those in `shadow`. Of the layout
 * it needs only the columns. */
const char *multiset_surplus(struct arena *arena, const struct layout *layout, const char *relation,
                             const char *shadow);

/* What sql_delete_missing and sql_merge_copy give for such a table. */
const char *multiset_delete_surplus(struct arena *arena, const struct layout *layout,
                                    const char *relation, const char *shadow);
const char *multiset_insert_missing(struct arena *arena, const struct layout *layout,
                                    const char *relation, const char *shadow, bool every_row);

/* Gives a row unless the two have the same rows, with or without a key. */
const char *multiset_differs(struct arena *arena, const struct layout *layout, const char *relation,
                             const char *shadow);
