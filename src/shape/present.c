#include "shape/present.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "shape/mask.h"

static bool is_among(const size_t *columns, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i] == column)
            return true;
    return false;
}

/* Rows are found by these values, so 1 and 2 must stay apart. */
static bool is_in_any_key(const struct schema *schema, size_t column)
{
    for (size_t i = 0; i < schema->foreign_key_count; i++)
        if (is_among(schema->foreign_keys[i].columns, schema->foreign_keys[i].column_count, column))
            return true;
    return is_among(schema->key, schema->key_count, column);
}

static bool is_integer(const struct column *column)
{
    return column->type <= TYPE_UINT64;
}

static bool check_key(struct shape *shape, struct error *err)
{
    const struct schema *raw = shape->raw;
    for (size_t i = 0; i < raw->key_count; i++) {
        const struct bound_column *bound = &shape->binding.columns[raw->key[i]];
        const char *name = raw->columns[raw->key[i]].name;
        if (bound->withheld) {
            error_set(err, ERROR_TABLE, "rules leave out \"%s\", a key column of %s.%s", name,
                      raw->name.db, raw->name.table);
            return error_hint(err, "Keep the column. To hide its values, mask it with \"hash\".");
        }
        if (bound->steps && mask_merges(bound->steps)) {
            error_set(err, ERROR_TABLE,
                      "the steps for \"%s\", a key column of %s.%s, could merge different keys",
                      name, raw->name.db, raw->name.table);
            return error_hint(err, "A key column takes only \"hash\".");
        }
        shape->hides_key |= bound->steps != NULL;
    }
    return true;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !is_name_character(at[-1])) && !is_name_character(at[strlen(word)]))
            return true;
    return false;
}

/* MySQL's catalog quotes each name in an expression, and PostgreSQL's those that need it. One that
 * is not known may read any. */
static bool is_computed_from(const struct column *column, const char *name, struct arena *arena)
{
    if (!column->generated || !column->expression)
        return column->generated;
    struct buffer quoted = {0};
    bool found = false;
    if (column->verbatim) {
        buffer_add_quoted(&quoted, name, '"');
        found =
            strstr(column->expression, buffer_text(&quoted)) || has_word(column->expression, name);
    } else {
        buffer_add_quoted(&quoted, names_fold(arena, name), '`');
        found = strstr(names_fold(arena, column->expression), buffer_text(&quoted)) != NULL;
    }
    buffer_free(&quoted);
    return found;
}

/* Such a column could show the hidden values. One that `columns` lists is meant to be shown. */
static bool check_generated(struct shape *shape, struct error *err)
{
    const struct schema *raw = shape->raw;
    const struct bound_column *bound = shape->binding.columns;
    for (size_t i = 0; !shape->binding.has_allowlist && i < raw->column_count; i++) {
        if (!raw->columns[i].generated || binding_hides(&bound[i]))
            continue;
        for (size_t j = 0; j < raw->column_count; j++) {
            if (!binding_hides(&bound[j]) ||
                !is_computed_from(&raw->columns[i], raw->columns[j].name, &shape->arena))
                continue;
            error_set(err, ERROR_TABLE,
                      "column \"%s\" of %s.%s is generated from \"%s\", which rules hide",
                      raw->columns[i].name, raw->name.db, raw->name.table, raw->columns[j].name);
            return error_hint(err, "Mask or exclude it too. If it may be shown, list it with the "
                                   "table's other columns in the rule's `columns`.");
        }
    }
    return true;
}

/* A mask works on a value's text, so the treatment also changes with how that is written. */
static bool treat(const struct column_steps *steps, struct span key, struct arena *arena,
                  struct column *column, struct error *err)
{
    struct column raw = *column;
    if (!mask_column(steps, &raw, column, err))
        return false;
    column->treatment = mask_treatment(steps, key, arena);
    if (!is_integer(&raw) && raw.type != TYPE_TEXT)
        column->treatment = arena_printf(arena, "%s of %d/%" PRIu32, column->treatment, raw.type,
                                         raw.type == TYPE_BIT ? raw.precision : raw.scale);
    return true;
}

static bool show_columns(struct shape *shape, const struct shape_options *options,
                         struct error *err)
{
    const struct schema *raw = shape->raw;
    struct schema *shown = shape->shown;
    struct presentation *presentation = &shown->presentation;
    presentation->withheld =
        (const char **)arena_new(&shown->arena, raw->column_count, sizeof(char *));
    presentation->withheld_count = 0; /* an output shapes what the stream has shaped */
    shown->column_count = 0;
    for (size_t i = 0; i < raw->column_count; i++) {
        const struct bound_column *bound = &shape->binding.columns[i];
        struct column column = shown->columns[i];
        shape->changes_rows |= bound->withheld || bound->steps;
        shape->places[i] = bound->withheld ? SHAPE_NOWHERE : shown->column_count;
        if (bound->withheld) {
            presentation->withheld[presentation->withheld_count++] = column.name;
            continue;
        }
        if (bound->steps && !treat(bound->steps, options->mask_key, &shown->arena, &column, err))
            return error_context(err, "the rules of %s.%s", raw->name.db, raw->name.table);
        if (!bound->steps && options->booleans && column.is_flag && !is_in_any_key(raw, i)) {
            column.type = TYPE_BOOLEAN;
            shape->changes_rows = true;
        }
        shape->sources[shown->column_count] = i;
        shown->columns[shown->column_count++] = column;
    }
    for (size_t i = 0; i < shown->key_count; i++)
        shown->key[i] = shape->places[raw->key[i]];
    if (shown->column_count)
        return true;
    error_set(err, ERROR_TABLE, "rules leave %s.%s no column", raw->name.db, raw->name.table);
    return error_hint(err, "Keep a column, or add the table to exclude_tables.");
}

/* Whether two values are equal as shown just if they are at the source. Collations make that
 * untrue of hashed text. */
static bool joins_alike(const struct shape *shape, size_t column)
{
    const struct bound_column *bound = &shape->binding.columns[column];
    const struct column *raw = &shape->raw->columns[column];
    return !bound->withheld && (!bound->steps || (!mask_merges(bound->steps) &&
                                                  (is_integer(raw) || raw->type == TYPE_BYTES)));
}

/* A cascade's values arrive hashed as the child's are, so the parent is shown likewise. */
static void hash_ancestor(struct schema *shown, const struct foreign_key *key, size_t part)
{
    const struct column *child = &shown->columns[key->columns[part]];
    for (size_t i = 0; child->treatment && i < shown->ancestor_count; i++) {
        struct schema *parent = shown->ancestors[i];
        size_t at = schema_find_column(parent, key->parent_columns[part]);
        if (!table_name_equal(parent->name, key->parent) || at == parent->column_count)
            continue;
        const char *name = parent->columns[at].name;
        parent->columns[at] = *child;
        parent->columns[at].name = name;
    }
}

/* Only those that a sink can follow. */
static void show_foreign_keys(struct shape *shape)
{
    struct schema *shown = shape->shown;
    shown->foreign_key_count = 0;
    for (size_t i = 0; i < shape->raw->foreign_key_count; i++) {
        struct foreign_key key = shown->foreign_keys[i];
        bool kept = true;
        for (size_t j = 0; j < key.column_count; j++)
            kept = kept && joins_alike(shape, key.columns[j]);
        shape->foreign_keys[i] = kept ? shown->foreign_key_count : SHAPE_NOWHERE;
        for (size_t j = 0; kept && j < key.column_count; j++) {
            key.columns[j] = shape->places[key.columns[j]];
            hash_ancestor(shown, &key, j);
        }
        if (kept)
            shown->foreign_keys[shown->foreign_key_count++] = key;
    }
}

static bool has_capitals(struct arena *arena, const char *name)
{
    return strcmp(names_fold(arena, name), name) != 0;
}

/* A setting that changes nothing in a table is left out, so that it costs the table no copy. */
static void show_names(struct shape *shape, const struct shape_options *options)
{
    struct schema *shown = shape->shown;
    struct presentation *presentation = &shown->presentation;
    struct table_name target = rule_target(&shape->binding.naming, options->schema, options->stream,
                                           shown->name, &shown->arena);
    if (!table_name_equal(target, shown->name))
        presentation->target = target;
    presentation->mode = shape->binding.naming.mode;
    presentation->committed_at = options->committed_at;
    if (!options->lower)
        return;
    presentation->lower =
        has_capitals(&shape->arena, target.db) || has_capitals(&shape->arena, target.table);
    for (size_t i = 0; i < shown->column_count; i++)
        presentation->lower |= has_capitals(&shape->arena, shown->columns[i].name);
}

/* A sum, so that the order of the rules does not count. */
static uint64_t filter_fingerprint(const struct binding *binding)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < binding->filter_count; i++) {
        const char *meaning = where_meaning(binding->filters[i]);
        sum += XXH64(meaning, strlen(meaning), 0);
    }
    return binding->filter_count ? sum | 1 : 0;
}

bool present(struct shape *shape, const struct shape_options *options, struct error *err)
{
    struct schema *raw = shape->raw;
    shape->shown = schema_clone(raw);
    shape->sources = arena_new(&shape->arena, raw->column_count, sizeof *shape->sources);
    shape->places = arena_new(&shape->arena, raw->column_count, sizeof *shape->places);
    shape->foreign_keys = arena_new(&shape->arena, raw->foreign_key_count, sizeof(size_t));
    shape->changes_rows = shape->binding.filter_count > 0;
    if (!check_key(shape, err) || !check_generated(shape, err) ||
        !show_columns(shape, options, err))
        return false;
    show_foreign_keys(shape);
    show_names(shape, options);
    shape->shown->filter = filter_fingerprint(&shape->binding);
    shape->shown->lineage = lineage_pack(&shape->binding.lineage, &shape->arena);
    /* The draft borrows from the shape, and the schema may outlive that. */
    struct schema *draft = shape->shown;
    shape->shown = schema_equal(draft, raw) ? schema_hold(raw) : schema_clone(draft);
    if (shape->shown != raw) {
        schema_release(shape->shown->origin);
        shape->shown->origin = schema_hold(raw);
    }
    schema_release(draft);
    return true;
}
