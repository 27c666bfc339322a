/* What the source's catalog says. Each call is one statement, so it sees one instant: now, or the
 * snapshot of the caller's open transaction. None locks a table, except that the server does so for
 * a moment to show a generated column's expression. `publication` is the stream's, by name; it need
 * not exist. */
#pragma once

#include "model/filter.h"
#include "postgres/pg.h"
#include "postgres/source/catalog/table.h"

/* ERROR_MISSING if there is no such table. One that cannot be captured is described all the same:
 * ask pgs_table_followable and pgs_table_readable. */
struct pgs_table *pgs_catalog_table(struct pg *pg, const char *publication, struct table_name name,
                                    struct error *err);
struct pgs_table *pgs_catalog_table_by_oid(struct pg *pg, const char *publication, uint32_t oid,
                                           struct error *err);

struct pgs_entry {
    uint32_t oid;
    uint32_t parent_oid; /* of a partition; else 0 */
    struct table_name name;
    bool wanted;
    /* Changes whenever its pgs_table could, its partitions' part included; and at times besides. */
    uint64_t stamp;
};

/* Every user's table and partition, wanted or not, by oid. */
struct pgs_listing {
    struct pgs_entry *entries;
    size_t count;
};

/* A partition is wanted only if a pattern spells its name out and no table above it is wanted. The
 * same spelling is needed for an extension's table, and for one that tailrace itself writes.
 * Nothing in schema _tailrace ever is. With no publication, there are no stamps. All is in the
 * arena. */
MUST_CHECK bool pgs_catalog_list(struct pg *pg, const char *publication,
                                 const struct filter *filter, struct arena *arena,
                                 struct pgs_listing *out, struct error *err);

/* NULL if it has none such. */
const struct pgs_entry *pgs_listing_find(const struct pgs_listing *listing, uint32_t oid);

/* The wanted table that it is, or is a partition of; or NULL. */
const struct pgs_entry *pgs_listing_captor(const struct pgs_listing *listing, uint32_t oid);

/* The wanted names alone, for a survey. */
MUST_CHECK bool pgs_catalog_wanted(struct pg *pg, const struct filter *filter, struct arena *arena,
                                   struct table_name **names, size_t *count, struct error *err);

/* ERROR_MISSING if a table whose name fits the filter is a partition that is not wanted. */
MUST_CHECK bool pgs_catalog_stands_alone(struct pg *pg, const struct filter *filter,
                                         struct table_name name, struct error *err);

/* One number that changes whenever a listing would. Take it before the listing. */
MUST_CHECK bool pgs_catalog_fingerprint(struct pg *pg, uint64_t *out, struct error *err);
