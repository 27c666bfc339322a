/* A table's key, and what stands in the way of capturing it. No I/O.
 *
 * The log names a changed row by its leaf's replica identity. So the key is the first unique index
 * that lies within every leaf's identity, and a table with none needs FULL throughout. */
#include <inttypes.h>

#include "postgres/source/catalog/description.h"

enum {
    MOST_LEAVES_NAMED = 3, /* in SQL that has to fit an error's hint */
};

struct assessment {
    const json_t *facts;
    struct pgs_table *table;
    struct arena *arena;
};

static const json_t *leaf_facts(const struct assessment *it, size_t leaf)
{
    return fact_item(it->facts, "leaves", leaf);
}

static size_t column_of(const struct pgs_table *table, const json_t *attnum)
{
    size_t at = 0;
    while (at + 1 < table->schema->column_count &&
           table->columns[at].attnum != json_integer_value(attnum))
        at++;
    return at;
}

static bool are_logged(const struct pgs_table *table, const json_t *attnums)
{
    for (size_t i = 0; i < json_array_size(attnums); i++)
        if (!table->columns[column_of(table, json_array_get(attnums, i))].logged)
            return false;
    return true;
}

static bool includes(const json_t *all, const json_t *some)
{
    size_t found = 0;
    for (size_t i = 0; i < json_array_size(some); i++)
        for (size_t j = 0; j < json_array_size(all); j++)
            found += (size_t)json_equal(json_array_get(some, i), json_array_get(all, j));
    return found == json_array_size(some);
}

/* `key` is NULL for whole rows. */
static bool identifies(const struct assessment *it, size_t leaf, const json_t *key)
{
    const json_t *attnums = json_object_get(key, "attnums");
    return it->table->leaves[leaf].identity == PGS_IDENTITY_FULL ||
           (key && are_logged(it->table, attnums) &&
            includes(json_object_get(leaf_facts(it, leaf), "identity_attnums"), attnums));
}

static bool serves(const struct assessment *it, const json_t *key)
{
    for (size_t i = 0; i < it->table->leaf_count; i++)
        if (!identifies(it, i, key))
            return false;
    return true;
}

/* False if nothing identifies the rows. */
static bool choose_key(const struct assessment *it)
{
    struct schema *schema = it->table->schema;
    for (size_t i = 0; i < fact_count(it->facts, "keys"); i++) {
        const json_t *key = fact_item(it->facts, "keys", i);
        if (!serves(it, key))
            continue;
        it->table->key_oid = (uint32_t)fact_int(key, "oid");
        schema->key_count = fact_count(key, "attnums");
        schema->key = arena_new(&schema->arena, schema->key_count, sizeof *schema->key);
        for (size_t j = 0; j < schema->key_count; j++)
            schema->key[j] = column_of(it->table, fact_item(key, "attnums", j));
        return true;
    }
    return serves(it, NULL);
}

/* Version 18 refuses to update a published table whose identity has a column that is not sent. */
static bool allows_full(const struct assessment *it)
{
    for (size_t i = 0; fact_holds(it->facts, "is_18") && i < it->table->schema->column_count; i++)
        if (!it->table->columns[i].logged)
            return false;
    return true;
}

/* Why publishing the leaf would fail its updates and deletes, or NULL. */
static const char *hazard_of(const struct assessment *it, size_t leaf)
{
    const json_t *attnums = json_object_get(leaf_facts(it, leaf), "identity_attnums");
    if (fact_holds(leaf_facts(it, leaf), "is_foreign"))
        return NULL;
    bool full = it->table->leaves[leaf].identity == PGS_IDENTITY_FULL;
    if (!full && !json_array_size(attnums))
        return "has no replica identity";
    if (full ? allows_full(it) : !fact_holds(it->facts, "is_18") || are_logged(it->table, attnums))
        return NULL;
    return "has a generated column in its replica identity that cannot be published";
}

/* The first index that could be the identity of every leaf, or NULL. */
static const json_t *best_identity(const struct assessment *it)
{
    for (size_t i = 0; i < fact_count(it->facts, "keys"); i++) {
        const json_t *key = fact_item(it->facts, "keys", i);
        if (are_logged(it->table, json_object_get(key, "attnums")) &&
            (fact_holds(key, "is_primary") || !it->table->partitioned))
            return key;
    }
    return NULL;
}

static const char *alter_leaves(const struct assessment *it, const json_t *key,
                                const char *identity)
{
    const char *sql = "";
    size_t count = 0;
    for (size_t i = 0; i < it->table->leaf_count && count <= MOST_LEAVES_NAMED; i++)
        if (hazard_of(it, i) || !identifies(it, i, key))
            sql = arena_printf(it->arena, "%s%sALTER TABLE %s REPLICA IDENTITY %s;", sql,
                               count++ ? " " : "", fact_text(leaf_facts(it, i), "name_sql"),
                               identity);
    if (count <= MOST_LEAVES_NAMED)
        return sql;
    return arena_printf(it->arena,
                        "DO $$DECLARE p regclass; BEGIN FOR p IN SELECT relid FROM "
                        "pg_partition_tree(%" PRIu32 ") WHERE isleaf LOOP EXECUTE "
                        "format('ALTER TABLE %%s REPLICA IDENTITY %s', p); END LOOP; END$$;",
                        it->table->oid, identity);
}

static const char *identity_fix(const struct assessment *it)
{
    const struct pgs_table *table = it->table;
    const json_t *key = best_identity(it);
    if (fact_holds(key, "is_primary"))
        return alter_leaves(it, key, "DEFAULT");
    if (key)
        return alter_leaves(it, key,
                            arena_printf(it->arena, "USING INDEX %s", fact_text(key, "name_sql")));
    if (allows_full(it))
        return alter_leaves(it, NULL, "FULL");
    for (size_t i = 0; i < table->schema->column_count; i++)
        if (table->columns[i].is_virtual)
            return arena_printf(it->arena,
                                "ALTER TABLE %s ADD PRIMARY KEY (...), REPLICA IDENTITY DEFAULT;",
                                fact_text(it->facts, "name_sql"));
    return arena_printf(it->arena, "ALTER PUBLICATION %s SET (publish_generated_columns = stored);",
                        fact_text(it->facts, "publication"));
}

/* The subject of a sentence about a leaf. */
static const char *subject(const struct assessment *it, size_t leaf)
{
    struct table_name name = it->table->leaves[leaf].name;
    return it->table->partitioned
               ? arena_printf(it->arena, "Its partition %s.%s", name.db, name.table)
               : "It";
}

static struct pgs_flaw leaf_flaw(const struct assessment *it, size_t at)
{
    struct arena *arena = it->arena;
    const json_t *leaf = leaf_facts(it, at);
    const char *name = fact_text(leaf, "name_sql");
    const char *publication = fact_text(it->facts, "publication");
    if (fact_holds(leaf, "is_foreign"))
        return (struct pgs_flaw){
            PGS_FLAW_STORAGE,
            arena_printf(arena, "%s is a foreign table, whose changes are not logged here.",
                         subject(it, at)),
            NULL};
    if (fact_holds(leaf, "is_unlogged"))
        return (struct pgs_flaw){PGS_FLAW_STORAGE,
                                 arena_printf(arena, "%s is unlogged.", subject(it, at)),
                                 arena_printf(arena, "ALTER TABLE %s SET LOGGED;", name)};
    if (fact_holds(leaf, "is_filtered"))
        return (struct pgs_flaw){
            PGS_FLAW_FILTER,
            arena_printf(arena, "%s is published with a row filter or a column list.",
                         subject(it, at)),
            arena_printf(arena,
                         "ALTER PUBLICATION %s DROP TABLE ONLY %s; ALTER PUBLICATION %s ADD TABLE "
                         "ONLY %s;",
                         publication, name, publication, name)};
    return (struct pgs_flaw){0};
}

/* A hazard comes first, as it is what has a table taken out of the publication. */
static struct pgs_flaw why_unfollowable(const struct assessment *it, bool identified)
{
    for (size_t i = 0; i < it->table->leaf_count; i++)
        if (hazard_of(it, i))
            return (struct pgs_flaw){
                PGS_FLAW_IDENTITY,
                arena_printf(it->arena,
                             "%s %s, so its updates and deletes would fail if it were "
                             "published.",
                             subject(it, i), hazard_of(it, i)),
                identity_fix(it)};
    for (size_t i = 0; i < it->table->leaf_count; i++) {
        struct pgs_flaw flaw = leaf_flaw(it, i);
        if (flaw.kind != PGS_FLAW_NONE)
            return flaw;
    }
    if (!it->table->schema->column_count)
        return (struct pgs_flaw){PGS_FLAW_STORAGE, "It has no columns.", NULL};
    if (!identified)
        return (struct pgs_flaw){
            PGS_FLAW_KEY,
            it->table->partitioned
                ? "Its partitions' replica identities do not tell all its rows apart."
                : "Its replica identity has a generated column, which the log leaves out.",
            identity_fix(it)};
    if (fact_holds(it->facts, "lacks_actions"))
        return (struct pgs_flaw){
            PGS_FLAW_FILTER, "The publication's options leave changes out.",
            arena_printf(it->arena, PGS_PUBLISH_ALL_SQL, fact_text(it->facts, "publication"))};
    return (struct pgs_flaw){0};
}

static struct pgs_flaw why_unreadable(const struct assessment *it)
{
    const char *role = fact_text(it->facts, "role_sql");
    const char *grant = arena_printf(it->arena, "GRANT SELECT ON %s TO %s;",
                                     fact_text(it->facts, "name_sql"), role);
    if (fact_holds(it->facts, "lacks_usage"))
        return (struct pgs_flaw){PGS_FLAW_SELECT, "This role may not use its schema.",
                                 arena_printf(it->arena, "GRANT USAGE ON SCHEMA %s TO %s; %s",
                                              fact_text(it->facts, "schema_sql"), role, grant)};
    if (fact_holds(it->facts, "lacks_select"))
        return (struct pgs_flaw){PGS_FLAW_SELECT, "This role may not select from it.", grant};
    return (struct pgs_flaw){0};
}

static struct pgs_flaw why_veiled(const struct assessment *it)
{
    if (!fact_holds(it->facts, "hides_rows"))
        return (struct pgs_flaw){0};
    return (struct pgs_flaw){
        PGS_FLAW_ROW_SECURITY, "Row security could hide some of its rows from a copy.",
        arena_printf(it->arena, "ALTER ROLE %s BYPASSRLS;", fact_text(it->facts, "role_sql"))};
}

static void assess_membership(const struct assessment *it)
{
    struct pgs_table *table = it->table;
    bool all_in = table->leaf_count || table->by_leaf;
    bool owns_the_rest = true;
    for (size_t i = 0; i < table->leaf_count; i++) {
        all_in &= table->leaves[i].membership != 0;
        owns_the_rest &= table->leaves[i].membership || fact_holds(leaf_facts(it, i), "owned");
    }
    table->published = all_in || fact_int(it->facts, "membership");
    table->owned = table->by_leaf ? owns_the_rest : fact_holds(it->facts, "owned");
}

void pgs_assess(const json_t *description, struct pgs_table *table)
{
    struct assessment it = {description, table, &table->arena};
    table->by_leaf = table->partitioned && !best_identity(&it);
    table->unfollowable = why_unfollowable(&it, choose_key(&it));
    table->unreadable = why_unreadable(&it);
    table->veiled = why_veiled(&it);
    assess_membership(&it);
}
