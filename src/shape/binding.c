#include "shape/binding.h"

#include "model/filter.h"
#include "shape/naming.h"

struct binder {
    const struct schema *schema;
    const struct lineage *past;
    struct arena *arena;
    struct binding *out;
    struct buffer aliases; /* struct alias */
    const struct rule *rule;
    /* The rule is a former name's, and the table has one of its own. Else a table that was made
     * anew with other columns could never be rid of it. */
    bool lenient;
    bool *found; /* for each column, by the last call of `resolve` */
};

bool binding_applies(const struct rule *rule, struct table_name name, const struct lineage *past)
{
    for (size_t i = 0; i < past->former_count; i++)
        if (rule_matches(rule, past->formers[i].name))
            return true;
    return rule_matches(rule, name);
}

bool binding_hides(const struct bound_column *column)
{
    for (size_t i = 0; column->steps && i < column->steps->step_count; i++)
        if (column->steps->steps[i] != STEP_TRIM && column->steps->steps[i] != STEP_LOWER)
            return true;
    return column->withheld;
}

static void add_alias(struct binder *binder, struct alias alias)
{
    const struct alias *known = (const void *)binder->aliases.bytes;
    for (size_t i = 0; i < binder->aliases.size / sizeof alias; i++)
        if (known[i].column == alias.column && known[i].of_filter == alias.of_filter &&
            names_equal(known[i].word, alias.word))
            return;
    buffer_add(&binder->aliases, &alias, sizeof alias);
}

static bool refuse_missing(const struct binder *binder, const char *word, const char *last_name,
                           struct error *err)
{
    struct table_name name = binder->schema->name;
    error_set(err, ERROR_TABLE, "the rule at %s names column \"%s\", which %s.%s does not have",
              binder->rule->origin, word, name.db, name.table);
    if (last_name && !names_equal(last_name, word))
        error_detail(err, "It was last seen as \"%s\".", last_name);
    return error_hint(err, "Give the column's present name in the rule, or take it out if the "
                           "column is gone; then reload or restart the agent.");
}

/* Letter case counts only where it tells columns apart. */
static bool is_same_word(const struct schema *schema, const char *a, const char *b)
{
    return names_equal(a, b) && schema_find_column(schema, a) == schema_find_column(schema, b);
}

/* Marks the columns that a word stands for: those that it did before, and the one of that name.
 * A word that lets a column through does not pass to an old column that takes the name. */
static bool resolve(struct binder *binder, const char *word, bool admits, struct error *err)
{
    const struct schema *schema = binder->schema;
    const struct lineage *past = binder->past;
    const char *last_name = NULL;
    bool dropped = false;
    if (!schema_check_name(schema, word, err))
        return error_context(err, "the rule at %s", binder->rule->origin);
    memset(binder->found, 0, schema->column_count * sizeof *binder->found);
    for (size_t i = 0; i < past->alias_count; i++) {
        const struct alias *alias = &past->aliases[i];
        if (alias->of_filter || !is_same_word(schema, alias->word, word))
            continue;
        dropped |= !alias->column;
        if (alias->column) {
            last_name = alias->column;
            binder->found[schema_find_column(schema, last_name)] = true;
        }
    }
    if (!admits || (!dropped && !last_name) || lineage_find(past, word) == past->column_count)
        binder->found[schema_find_column(schema, word)] = true;
    bool any = false;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (binder->found[i])
            add_alias(binder, (struct alias){.word = word, .column = schema->columns[i].name});
        any |= binder->found[i];
    }
    if (!any && dropped && !last_name)
        add_alias(binder, (struct alias){.word = word});
    else if (!any && !binder->lenient)
        return refuse_missing(binder, word, last_name, err);
    return true;
}

static bool bind_lists(struct binder *binder, struct error *err)
{
    const struct rule *rule = binder->rule;
    struct bound_column *columns = binder->out->columns;
    size_t count = binder->schema->column_count;
    for (size_t i = 0; i < rule->exclude.count; i++) {
        if (!resolve(binder, rule->exclude.items[i], false, err))
            return false;
        for (size_t j = 0; j < count; j++)
            columns[j].withheld |= binder->found[j];
    }
    bool *listed = arena_new(binder->arena, count, sizeof *listed);
    for (size_t i = 0; i < rule->columns.count; i++) {
        if (!resolve(binder, rule->columns.items[i], true, err))
            return false;
        for (size_t j = 0; j < count; j++)
            listed[j] |= binder->found[j];
    }
    for (size_t j = 0; rule->columns.count && j < count; j++)
        columns[j].withheld |= !listed[j];
    binder->out->has_allowlist |= rule->columns.count > 0;
    return true;
}

static bool same_steps(const struct column_steps *a, const struct column_steps *b)
{
    return a->step_count == b->step_count &&
           memcmp(a->steps, b->steps, a->step_count * sizeof *a->steps) == 0;
}

static bool bind_steps(struct binder *binder, const struct column_steps *steps, struct error *err)
{
    if (steps->respelled && !is_same_word(binder->schema, steps->column, steps->respelled)) {
        error_set(err, ERROR_TABLE,
                  "the rule at %s has steps for columns \"%s\" and \"%s\", which differ only in "
                  "letter case",
                  binder->rule->origin, steps->column, steps->respelled);
        return error_hint(err, "Give each of them a rule of its own.");
    }
    if (!resolve(binder, steps->column, false, err))
        return false;
    for (size_t i = 0; i < binder->schema->column_count; i++) {
        struct bound_column *column = &binder->out->columns[i];
        if (!binder->found[i])
            continue;
        if (column->steps && !same_steps(column->steps, steps)) {
            error_set(err, ERROR_TABLE,
                      "the rule at %s gives column \"%s\" other steps than "
                      "it has already, as \"%s\"",
                      binder->rule->origin, binder->schema->columns[i].name, column->steps->column);
            return error_hint(err, "Give all of the column's clean-ups and masks in one place.");
        }
        column->steps = steps;
    }
    return true;
}

/* The table's columns under the names by which filters knew them. */
static struct schema *as_filters_knew_it(const struct binder *binder)
{
    const struct schema *schema = binder->schema;
    struct schema *view = schema_clone(schema);
    for (size_t i = 0; i < binder->past->alias_count; i++) {
        const struct alias *alias = &binder->past->aliases[i];
        if (!alias->of_filter || !alias->column)
            continue;
        size_t at = schema_find_column(schema, alias->column);
        if (at == schema->column_count)
            continue;
        size_t namesake = schema_find_column(view, alias->word);
        if (namesake < view->column_count)
            view->columns[namesake].name = "";
        view->columns[at].name = alias->word;
    }
    return view;
}

static bool bind_filter(struct binder *binder, struct error *err)
{
    const struct schema *schema = binder->schema;
    const char *text = binder->rule->where;
    struct schema *view = as_filters_knew_it(binder);
    const struct schema *used = view;
    const struct where *where = where_bind(text, view, binder->arena, err);
    if (!where) {
        used = schema;
        where = where_bind(text, schema, binder->arena, err);
    }
    for (size_t i = 0; where && i < schema->column_count; i++) {
        if (!where_reads(where, i))
            continue;
        binder->out->columns[i].filtered = true;
        add_alias(binder, (struct alias){arena_strdup(binder->arena, used->columns[i].name),
                                         schema->columns[i].name, true});
    }
    schema_release(view);
    if (where)
        binder->out->filters[binder->out->filter_count++] = where;
    return where || binder->lenient || error_context(err, "the rule at %s", binder->rule->origin);
}

static bool bind_rule(struct binder *binder, struct error *err)
{
    const struct rule *rule = binder->rule;
    for (size_t i = 0; i < rule->mask_count; i++)
        if (!bind_steps(binder, &rule->masks[i], err))
            return false;
    return bind_lists(binder, err) && (!rule->where || bind_filter(binder, err));
}

static void remember_columns(struct binder *binder)
{
    const struct schema *schema = binder->schema;
    struct lineage *next = &binder->out->lineage;
    if (!binder->aliases.size)
        return;
    next->aliases = arena_copy(binder->arena, binder->aliases.bytes, binder->aliases.size);
    next->alias_count = binder->aliases.size / sizeof *next->aliases;
    next->columns = arena_new(binder->arena, schema->column_count, sizeof *next->columns);
    next->column_count = schema->column_count;
    next->partitioned = schema->partitioned;
    for (size_t i = 0; i < schema->column_count; i++)
        next->columns[i] = (struct known_column){schema->columns[i].name, schema->columns[i].type,
                                                 binding_hides(&binder->out->columns[i])};
}

static struct rules select_rules(const struct rules *all, struct table_name name,
                                 const struct lineage *past, struct arena *arena)
{
    struct buffer found = {0};
    for (size_t i = 0; i < all->count; i++)
        if (binding_applies(&all->items[i], name, past))
            buffer_add(&found, &all->items[i], sizeof all->items[i]);
    struct rules rules = {arena_copy(arena, buffer_text(&found), found.size),
                          found.size / sizeof(struct rule)};
    buffer_free(&found);
    return rules;
}

bool binding_make(const struct rules *all, const struct schema *schema, const struct lineage *past,
                  struct arena *arena, struct binding *out, struct error *err)
{
    struct rules rules = select_rules(all, schema->name, past, arena);
    *out = (struct binding){
        .columns = arena_new(arena, schema->column_count, sizeof *out->columns),
        .filters = (const struct where **)arena_new(arena, rules.count, sizeof(struct where *)),
    };
    struct binder binder = {
        .schema = schema,
        .past = past,
        .arena = arena,
        .out = out,
        .found = arena_new(arena, schema->column_count + 1, sizeof *binder.found),
    };
    naming_bind(&rules, schema->name, past, arena, &out->naming, &out->lineage);
    bool ok = true;
    bool has_own = rules_name(&rules, schema->name);
    for (size_t i = 0; ok && i < rules.count; i++) {
        binder.rule = &rules.items[i];
        binder.lenient = has_own && !rule_matches(binder.rule, schema->name);
        ok = bind_rule(&binder, err);
    }
    remember_columns(&binder);
    buffer_free(&binder.aliases);
    return ok;
}
