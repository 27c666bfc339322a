/* The key, which must stay the same columns, and the foreign keys. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "model/names.h"
#include "mysql/ddl/alter.h"
#include "mysql/ddl/draft.h"
#include "mysql/engine.h"

#define GENERATED_INFIX "_ibfk_"

enum {
    MAX_TREE_KEY_BYTES = 3072,
};

/* Where an old column is now, or column_count. */
static size_t new_place(const struct draft *draft, size_t origin)
{
    size_t at = 0;
    while (at < draft->schema.column_count && draft->origins[at] != origin)
        at++;
    return at;
}

/* NULL if one of the old columns is dropped. */
static size_t *new_places(const struct draft *draft, const size_t *origins, size_t count)
{
    size_t *places = arena_new(draft->parser->arena, count + 1, sizeof *places);
    for (size_t i = 0; i < count; i++)
        if ((places[i] = new_place(draft, origins[i])) == draft->schema.column_count)
            return NULL;
    return places;
}

static bool could_be_key(const struct schema *schema, const struct names *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        size_t at = draft_find_column(schema, columns->items[i]);
        if (at < schema->column_count && schema->columns[at].nullable)
            return false;
    }
    return true;
}

/* MariaDB keeps a UNIQUE index that is too long for a tree as a hidden column of hashes. */
static bool needs_hash(const struct schema *schema, const struct names *columns)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < columns->count; i++) {
        size_t at = draft_find_column(schema, columns->items[i]);
        const struct column *column = at < schema->column_count ? &schema->columns[at] : NULL;
        if (column && data_type_is_large(column))
            return true;
        bytes += column ? column->length * encoding_max_bytes(column->charset) : 0;
    }
    return bytes > MAX_TREE_KEY_BYTES;
}

static bool keep_key(struct draft *draft)
{
    struct parser *p = draft->parser;
    struct schema *schema = &draft->schema;
    const char *name = draft->old->key_name;
    schema->key = new_places(draft, draft->old->key, schema->key_count);
    if (!schema->key)
        return parser_refuse(p, "it drops a column of the key");
    for (size_t i = 0; i < schema->key_count; i++)
        if (schema->columns[schema->key[i]].nullable)
            return parser_refuse(p, "a column of the key now takes NULL");
    for (size_t i = 0; i < draft->clauses.key_count; i++) {
        const struct key_clause *clause = &draft->clauses.keys[i];
        bool is_key = name && clause->name && names_equal(name, clause->name);
        if (clause->kind == KEY_ADD_UNIQUE && !name && could_be_key(schema, &clause->columns))
            return parser_refuse(p, "it gives the table a key");
        if (clause->kind == KEY_ADD_UNIQUE && p->dialect->mariadb)
            schema->hidden_columns += needs_hash(schema, &clause->columns);
        if (is_key && (clause->kind == KEY_DROP_INDEX || clause->kind == KEY_DROP_CONSTRAINT))
            return parser_refuse(p, "it drops the index \"%s\", which serves as the key", name);
        if (is_key && clause->kind == KEY_RENAME_INDEX)
            schema->key_name = clause->new_name;
    }
    return true;
}

/* What follows "table_ibfk_" in a name that the server made up, or NULL. */
static const char *generated_ending(const char *name, const char *table)
{
    size_t size = strlen(table);
    if (strncmp(name, table, size) != 0 || !text_starts_with(name + size, GENERATED_INFIX))
        return NULL;
    return name + size + strlen(GENERATED_INFIX);
}

/* Keys that the statement drops count too. */
static unsigned long last_generated(const struct schema *schema)
{
    unsigned long last = 0;
    for (size_t i = 0; i < schema->foreign_key_count; i++) {
        const char *ending = generated_ending(schema->foreign_keys[i].name, schema->name.table);
        char *end = NULL;
        unsigned long number = ending && *ending != '0' ? strtoul(ending, &end, 10) : 0;
        if (number > last && !*end)
            last = number;
    }
    return last;
}

static size_t find_foreign(const struct schema *schema, const char *name)
{
    size_t at = 0;
    while (at < schema->foreign_key_count && !names_equal(schema->foreign_keys[at].name, name))
        at++;
    return at;
}

static bool drop_foreign(struct draft *draft, const struct key_clause *clause)
{
    struct schema *schema = &draft->schema;
    size_t at = find_foreign(schema, clause->name);
    if (at < schema->foreign_key_count)
        schema->foreign_keys[at] = schema->foreign_keys[--schema->foreign_key_count];
    else if (clause->kind == KEY_DROP_FOREIGN && !clause->conditional)
        return parser_refuse(draft->parser, "the foreign key \"%s\" is not known", clause->name);
    return true;
}

static bool carry_foreign(struct draft *draft, struct foreign_key *key)
{
    const struct schema *old = draft->old;
    key->columns = new_places(draft, key->columns, key->column_count);
    if (!key->columns)
        return parser_refuse(draft->parser, "it drops a column of the foreign key \"%s\"",
                             key->name);
    if (!table_name_equal(key->parent, old->name)) /* It may have the table's new name already. */
        return !draft->clauses.renames || !draft->clauses.column_count ||
               parser_refuse(draft->parser, "it renames a table with foreign keys as it alters it");
    const char **names = arena_new(draft->parser->arena, key->column_count, sizeof *names);
    for (size_t i = 0; i < key->column_count; i++) {
        size_t at = new_place(draft, draft_find_column(old, key->parent_columns[i]));
        names[i] = at < draft->schema.column_count ? draft->schema.columns[at].name
                                                   : key->parent_columns[i];
    }
    key->parent_columns = names;
    return true;
}

static bool add_foreign(struct draft *draft, const struct key_clause *clause, unsigned long *last)
{
    struct parser *p = draft->parser;
    struct schema *schema = &draft->schema;
    struct foreign_key key = clause->foreign;
    if (!engine_is_innodb(schema)) /* The other engines ignore it. */
        return true;
    if (clause->conditional && clause->name &&
        find_foreign(draft->old, clause->name) < draft->old->foreign_key_count &&
        find_foreign(schema, clause->name) < schema->foreign_key_count)
        return true;
    if (draft->clauses.renames || (clause->conditional && !clause->name) ||
        key.column_count != clause->columns.count)
        return parser_refuse(p, "the names in a new foreign key are not certain");
    key.name = clause->name ? clause->name
                            : arena_printf(p->arena, "%s" GENERATED_INFIX "%lu", schema->name.table,
                                           ++*last);
    if (!key.parent.db)
        key.parent.db = schema->name.db;
    key.columns = arena_new(p->arena, key.column_count, sizeof *key.columns);
    for (size_t i = 0; i < key.column_count; i++)
        if ((key.columns[i] = draft_find_column(schema, clause->columns.items[i])) ==
            schema->column_count)
            return parser_refuse(p, "it is not clear which column \"%s\" is",
                                 clause->columns.items[i]);
    schema->foreign_keys[schema->foreign_key_count++] = key;
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct foreign_key *)a)->name, ((const struct foreign_key *)b)->name);
}

bool draft_keys(struct draft *draft)
{
    const struct clauses *clauses = &draft->clauses;
    struct schema *schema = &draft->schema;
    schema->foreign_keys =
        arena_new(draft->parser->arena, schema->foreign_key_count + clauses->key_count + 1,
                  sizeof *schema->foreign_keys);
    for (size_t i = 0; i < schema->foreign_key_count; i++)
        schema->foreign_keys[i] = draft->old->foreign_keys[i];
    bool ok = keep_key(draft);
    for (size_t i = 0; ok && i < clauses->key_count; i++)
        if (clauses->keys[i].kind == KEY_DROP_FOREIGN ||
            clauses->keys[i].kind == KEY_DROP_CONSTRAINT)
            ok = drop_foreign(draft, &clauses->keys[i]);
    bool changed = schema->foreign_key_count != draft->old->foreign_key_count;
    for (size_t i = 0; ok && i < schema->foreign_key_count; i++)
        ok = carry_foreign(draft, &schema->foreign_keys[i]);
    unsigned long last = last_generated(draft->old);
    for (size_t i = 0; ok && i < clauses->key_count; i++)
        if (clauses->keys[i].kind == KEY_ADD_FOREIGN)
            ok = changed = add_foreign(draft, &clauses->keys[i], &last);
    if (ok && changed) /* as the catalog lists them */
        qsort(schema->foreign_keys, schema->foreign_key_count, sizeof *schema->foreign_keys,
              compare_names);
    return ok;
}

void alter_rename(struct schema *schema, struct table_name name)
{
    struct table_name old = schema->name;
    schema->name = table_name_copy(&schema->arena, name);
    for (size_t i = 0; i < schema->foreign_key_count; i++) {
        struct foreign_key *key = &schema->foreign_keys[i];
        const char *ending = generated_ending(key->name, old.table);
        if (ending)
            key->name = arena_printf(&schema->arena, "%s" GENERATED_INFIX "%s", name.table, ending);
    }
}
