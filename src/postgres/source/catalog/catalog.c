/* A table, from its description. */
#include "postgres/source/catalog/catalog.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "model/native.h"
#include "postgres/source/catalog/description.h"
#include "postgres/source/cell.h"

static void read_column(const json_t *facts, struct arena *arena, struct column *column)
{
    uint32_t element = (uint32_t)fact_int(facts, "element_oid");
    if (fact_holds(facts, "is_array") &&
        (fact_holds(facts, "has_commas") || native_by_oid(element)))
        pgs_cell_column(element, (int32_t)fact_int(facts, "element_typmod"), true, arena, column);
    else
        pgs_cell_column((uint32_t)fact_int(facts, "base_oid"),
                        (int32_t)fact_int(facts, "base_typmod"), false, arena, column);
    column->name = arena_strdup(arena, fact_text(facts, "name"));
    column->nullable = !fact_holds(facts, "required");
    column->source_type = arena_strdup(arena, fact_text(facts, "base_name"));
    column->declared_type = arena_strdup(arena, fact_text(facts, "type_sql"));
    column->generated = *fact_text(facts, "generated") != 0;
    column->expression = arena_strdup(arena, fact_text(facts, "expression"));
}

static int compare_traits(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static struct pgs_column read_extras(const json_t *facts, bool logs_stored, struct arena *arena)
{
    char generated = *fact_text(facts, "generated");
    struct pgs_column column = {
        .attnum = (int32_t)fact_int(facts, "attnum"),
        .type_oid = (uint32_t)fact_int(facts, "type_oid"),
        .typmod = (int32_t)fact_int(facts, "typmod"),
        .base_oid = (uint32_t)fact_int(facts, "base_oid"),
        .type_sql = arena_strdup(arena, fact_text(facts, "type_sql")),
        .collation_sql = arena_strdup(arena, fact_text(facts, "collation_sql")),
        .logged = !generated || (generated == 's' && logs_stored),
        .is_virtual = generated == 'v',
        .default_oid = (uint32_t)fact_int(facts, "default_oid"),
        .trait_count = fact_count(facts, "traits"),
        .label_count = fact_count(facts, "labels"),
    };
    column.traits = arena_new(arena, column.trait_count, sizeof *column.traits);
    for (size_t i = 0; i < column.trait_count; i++)
        column.traits[i] = (uint64_t)json_integer_value(fact_item(facts, "traits", i));
    if (column.trait_count)
        qsort(column.traits, column.trait_count, sizeof *column.traits, compare_traits);
    column.labels = arena_new(arena, column.label_count, sizeof *column.labels);
    column.label_versions = arena_new(arena, column.label_count, sizeof *column.label_versions);
    for (size_t i = 0; i < column.label_count; i++) {
        column.label_versions[i] =
            (uint32_t)json_integer_value(fact_item(facts, "label_versions", i));
        const char *label = json_string_value(fact_item(facts, "labels", i));
        column.labels[i] = pgs_label_hash(text_span(label));
    }
    return column;
}

static struct table_name name_in(const json_t *facts)
{
    return (struct table_name){fact_text(facts, "schema"), fact_text(facts, "name")};
}

static struct pgs_leaf read_leaf(const json_t *facts, size_t column_count, struct arena *arena)
{
    struct pgs_leaf leaf = {
        .oid = (uint32_t)fact_int(facts, "oid"),
        .name = table_name_copy(arena, name_in(facts)),
        .filenode = (uint32_t)fact_int(facts, "filenode"),
        .attached = (uint32_t)fact_int(facts, "attached"),
        .identity = (enum pgs_identity)fact_text(facts, "identity")[0],
        .membership = (uint32_t)fact_int(facts, "membership"),
        .listed = fact_holds(facts, "listed"),
        .toast_oid = (uint32_t)fact_int(facts, "toast_oid"),
        .version = (uint32_t)fact_int(facts, "version"),
        .columns = arena_new(arena, column_count, sizeof *leaf.columns),
    };
    for (size_t i = 0; i < column_count; i++) {
        const json_t *column = fact_item(facts, "columns", i);
        const char *missing = arena_strdup(arena, fact_text(column, "missing"));
        leaf.columns[i] = (struct pgs_leaf_column){
            .attnum = (int32_t)fact_int(column, "attnum"),
            .version = (uint32_t)fact_int(column, "version"),
            .has_missing = missing != NULL,
            .missing = missing,
        };
    }
    return leaf;
}

/* Takes the description over, and passes NULL on. */
static struct pgs_table *make_table(json_t *facts)
{
    if (!facts)
        return NULL;
    struct pgs_table *table = mem_new(1, sizeof *table);
    struct schema *schema = table->schema = schema_new(name_in(facts));
    schema->database = arena_strdup(&schema->arena, fact_text(facts, "database"));
    table->oid = (uint32_t)fact_int(facts, "oid");
    table->partitioned = schema->partitioned = fact_holds(facts, "partitioned");
    table->last_attnum = (int32_t)fact_int(facts, "last_attnum");
    schema->column_count = fact_count(facts, "columns");
    schema->columns = arena_new(&schema->arena, schema->column_count, sizeof *schema->columns);
    table->columns = arena_new(&table->arena, schema->column_count, sizeof *table->columns);
    for (size_t i = 0; i < schema->column_count; i++) {
        const json_t *column = fact_item(facts, "columns", i);
        read_column(column, &schema->arena, &schema->columns[i]);
        table->columns[i] = read_extras(column, fact_holds(facts, "logs_stored"), &table->arena);
    }
    table->leaf_count = fact_count(facts, "leaves");
    table->leaves = arena_new(&table->arena, table->leaf_count, sizeof *table->leaves);
    for (size_t i = 0; i < table->leaf_count; i++)
        table->leaves[i] =
            read_leaf(fact_item(facts, "leaves", i), schema->column_count, &table->arena);
    pgs_assess(facts, table);
    pgs_table_seal(table);
    json_decref(facts);
    return table;
}

struct pgs_table *pgs_catalog_table(struct pg *pg, const char *publication, struct table_name name,
                                    struct error *err)
{
    return make_table(pgs_description_fetch(pg, publication, 0, name, err));
}

struct pgs_table *pgs_catalog_table_by_oid(struct pg *pg, const char *publication, uint32_t oid,
                                           struct error *err)
{
    return make_table(
        pgs_description_fetch(pg, publication, oid, (struct table_name){"", ""}, err));
}
