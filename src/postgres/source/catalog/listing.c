/* All tables at a glance. A catalog row's xmin changes with the row, and survives freezing, so sums
 * of them show any DDL without a lock or a trigger. */
#include <stdlib.h>

#include "postgres/source/catalog/catalog.h"

#define XMIN "xmin::text::int8"
#define USER_RELATION "c.oid >= 16384 AND c.relpersistence <> 't'"
#define COLUMNS_OF_C \
    "(SELECT sum(" XMIN ") FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)"
#define FUNCTIONS_OF_EXPRESSIONS                                                \
    "(SELECT sum(f." XMIN ") FROM pg_depend JOIN pg_proc f ON f.oid = refobjid" \
    " WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_proc'::regclass)"

static const char FINGERPRINT_SQL[] =
    "SELECT hashtextextended(concat_ws(',',"
    " (SELECT sum(hashtextextended(concat_ws(',', c.oid, c.xmin, c.relfilenode, " COLUMNS_OF_C ","
    "    (SELECT sum(" XMIN " + indisvalid::int) FROM pg_index WHERE indrelid = c.oid),"
    "    (SELECT sum(" XMIN ") FROM pg_attrdef WHERE adrelid = c.oid)), 0))"
    "  FROM pg_class c WHERE " USER_RELATION " AND c.relkind IN ('r', 'p', 'f', 'c')),"
    " (SELECT sum(" XMIN ") FROM pg_namespace), (SELECT sum(" XMIN ") FROM pg_inherits),"
    " (SELECT sum(" XMIN ") FROM pg_enum), " FUNCTIONS_OF_EXPRESSIONS ","
    " (SELECT sum(" XMIN ") FROM pg_publication), (SELECT sum(" XMIN ") FROM pg_publication_rel),"
    " (SELECT sum(" XMIN ") FROM pg_publication_namespace)), 0) WHERE $1::int8 = 0";

/* Columns: oid, parent, schema, name, whether it takes spelling out, and for LIST_SQL a stamp. */
#define LIST_COLUMNS                                                                        \
    "SELECT c.oid::int8, i.inhparent::int8, n.nspname::text, c.relname::text,"              \
    " EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid" \
    "         AND deptype = 'e')"                                                           \
    " OR (EXISTS (SELECT FROM pg_namespace WHERE nspname = '_tailrace')"                    \
    "     AND 2 = (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid"                \
    "              AND attname IN ('_cdc_op', '_cdc_version')))"
#define LIST_FROM                                                                       \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"                    \
    " LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition"               \
    " WHERE " USER_RELATION " AND n.nspname NOT IN ('_tailrace', 'information_schema')" \
    " AND (c.relkind IN ('r', 'p') OR c.relkind = 'f' AND c.relispartition) ORDER BY c.oid"

static const char NAMES_SQL[] = LIST_COLUMNS ", 0" LIST_FROM;

/* `shared` is what any table may depend on: the publication, enums, functions, and row types in
 * use. */
static const char LIST_SQL[] =
    "WITH pub AS (SELECT oid, xmin AS version FROM pg_publication WHERE pubname = $1),"
    " shared AS MATERIALIZED (SELECT concat_ws(',', (SELECT version FROM pub),"
    "  (SELECT sum(" XMIN ") FROM pg_publication_namespace WHERE pnpubid = (SELECT oid FROM pub)),"
    "  (SELECT sum(" XMIN ") FROM pg_enum), " FUNCTIONS_OF_EXPRESSIONS ","
    "  (SELECT sum(" COLUMNS_OF_C ") FROM pg_class c JOIN pg_type t ON t.oid = c.reltype"
    "   WHERE " USER_RELATION " AND EXISTS (SELECT FROM pg_depend"
    "    WHERE refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray)"
    "    AND deptype = 'n'))) AS stamp) " LIST_COLUMNS ","
    " hashtextextended(concat_ws(',', (SELECT stamp FROM shared), c.oid, c.xmin, c.relfilenode,"
    "  n.nspname, i.xmin, " COLUMNS_OF_C ","
    "  (SELECT sum(" XMIN " + indisvalid::int) FROM pg_index WHERE indrelid = c.oid),"
    "  (SELECT sum(" XMIN ") FROM pg_attrdef WHERE adrelid = c.oid),"
    "  (SELECT oid FROM pg_publication_rel WHERE prrelid = c.oid"
    "   AND prpubid = (SELECT oid FROM pub))), 0)" LIST_FROM;

bool pgs_catalog_fingerprint(struct pg *pg, uint64_t *out, struct error *err)
{
    /* With a parameter, it is planned once. */
    pg_send(pg, FINGERPRINT_SQL, PG_PARAMS(pg_int(0)));
    return pg_fetch_int(pg, (int64_t *)out, err);
}

static int compare_oid(const void *key, const void *member)
{
    uint32_t a = *(const uint32_t *)key;
    uint32_t b = ((const struct pgs_entry *)member)->oid;
    return (a > b) - (a < b);
}

static struct pgs_entry *find(const struct pgs_listing *listing, uint32_t oid)
{
    if (!oid || !listing->count)
        return NULL;
    return bsearch(&oid, listing->entries, listing->count, sizeof *listing->entries, compare_oid);
}

const struct pgs_entry *pgs_listing_find(const struct pgs_listing *listing, uint32_t oid)
{
    return find(listing, oid);
}

const struct pgs_entry *pgs_listing_captor(const struct pgs_listing *listing, uint32_t oid)
{
    const struct pgs_entry *entry = find(listing, oid);
    while (entry && !entry->wanted)
        entry = find(listing, entry->parent_oid);
    return entry;
}

static bool is_spelled_out(const struct filter *filter, struct table_name name)
{
    for (size_t i = 0; i < filter->include_count; i++)
        if (table_name_equal(filter->include[i], name))
            return true;
    return false;
}

/* Partitions give way to a wanted table above them, and share their stamps with it. */
static void relate(struct pgs_listing *listing, const PGresult *rows)
{
    for (size_t i = 0; i < listing->count; i++) {
        struct pgs_entry *entry = &listing->entries[i];
        struct pgs_entry *above = entry;
        while ((above = find(listing, above->parent_oid))) {
            entry->wanted &= !above->wanted;
            entry->stamp += (uint64_t)pg_get_int(rows, (int)(above - listing->entries), 5);
            above->stamp += (uint64_t)pg_get_int(rows, (int)i, 5);
        }
    }
}

static bool fetch_listing(struct pg *pg, const struct filter *filter, struct arena *arena,
                          struct pgs_listing *out, struct error *err)
{
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return false;
    out->count = (size_t)PQntuples(rows);
    out->entries = arena_new(arena, out->count, sizeof *out->entries);
    for (int row = 0; row < PQntuples(rows); row++) {
        struct table_name name = {pg_get_text(rows, row, 2), pg_get_text(rows, row, 3)};
        uint32_t parent_oid = (uint32_t)pg_get_int(rows, row, 1);
        bool shy = parent_oid || pg_get_int(rows, row, 4);
        out->entries[row] = (struct pgs_entry){
            .oid = (uint32_t)pg_get_int(rows, row, 0),
            .parent_oid = parent_oid,
            .name = table_name_copy(arena, name),
            .wanted = filter_matches(filter, name, false) && (!shy || is_spelled_out(filter, name)),
            .stamp = (uint64_t)pg_get_int(rows, row, 5),
        };
    }
    relate(out, rows);
    PQclear(rows);
    return true;
}

bool pgs_catalog_list(struct pg *pg, const char *publication, const struct filter *filter,
                      struct arena *arena, struct pgs_listing *out, struct error *err)
{
    if (publication)
        pg_send(pg, LIST_SQL, PG_PARAMS(pg_text(publication)));
    else
        pg_send(pg, NAMES_SQL, PG_NO_PARAMS);
    return fetch_listing(pg, filter, arena, out, err);
}

bool pgs_catalog_wanted(struct pg *pg, const struct filter *filter, struct arena *arena,
                        struct table_name **names, size_t *count, struct error *err)
{
    struct pgs_listing listing;
    if (!pgs_catalog_list(pg, NULL, filter, arena, &listing, err))
        return false;
    *names = arena_new(arena, listing.count, sizeof **names);
    *count = 0;
    for (size_t i = 0; i < listing.count; i++)
        if (listing.entries[i].wanted)
            (*names)[(*count)++] = listing.entries[i].name;
    return true;
}

bool pgs_catalog_stands_alone(struct pg *pg, const struct filter *filter, struct table_name name,
                              struct error *err)
{
    pg_send(pg,
            "SELECT coalesce((SELECT c.oid::int8 FROM pg_class c JOIN pg_namespace n ON n.oid = "
            "relnamespace"
            " WHERE nspname = $1::name AND relname = $2::name AND relispartition), 0)",
            PG_PARAMS(pg_text(name.db), pg_text(name.table)));
    int64_t oid;
    if (!pg_fetch_int(pg, &oid, err))
        return false;
    struct arena arena = {0};
    struct pgs_listing listing = {0};
    bool ok = !oid || pgs_catalog_list(pg, NULL, filter, &arena, &listing, err);
    const struct pgs_entry *entry = ok ? find(&listing, (uint32_t)oid) : NULL;
    if (entry && !entry->wanted)
        ok = error_set(err, ERROR_MISSING, "%s.%s has become a partition", name.db, name.table);
    arena_free(&arena);
    return ok;
}
