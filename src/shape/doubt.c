#include "shape/doubt.h"

static bool is_bare(const struct shape *shape, size_t column)
{
    return column < shape->raw->column_count && !binding_hides(&shape->binding.columns[column]);
}

/* Whether a word of the rules in force stood for the column, and hides what it stands for now. */
static bool is_still_meant(const struct shape *shape, const struct lineage *past, const char *name)
{
    const struct lineage *now = &shape->binding.lineage;
    for (size_t i = 0; i < past->alias_count; i++) {
        const struct alias *old = &past->aliases[i];
        if (old->of_filter || !old->column || strcmp(old->column, name) != 0)
            continue;
        for (size_t j = 0; j < now->alias_count; j++) {
            const struct alias *alias = &now->aliases[j];
            if (!alias->of_filter && alias->column && names_equal(alias->word, old->word) &&
                !is_bare(shape, schema_find_column(shape->raw, alias->column)))
                return true;
        }
    }
    return false;
}

static size_t find_new_column(const struct shape *shape, const struct lineage *past)
{
    size_t at = 0;
    while (at < shape->raw->column_count &&
           (!is_bare(shape, at) ||
            lineage_find(past, shape->raw->columns[at].name) < past->column_count))
        at++;
    return at;
}

/* Whether the column that now has a hidden one's name has another type, or has passed another. */
static bool seems_replaced(const struct schema *raw, const struct lineage *past, size_t hidden,
                           size_t now)
{
    for (size_t i = 0; i < past->column_count; i++) {
        size_t at = schema_find_column(raw, past->columns[i].name);
        if (at < raw->column_count && (i < hidden) != (at < now))
            return true;
    }
    return raw->columns[now].type != past->columns[hidden].type;
}

/* A renamed column keeps its place. So one is suspect that has its type, and is new where it stood
 * or has changed places with it; or is new anywhere, if another column seems to have taken the
 * name. Gives column_count if there is none. */
static size_t find_stand_in(const struct shape *shape, const struct lineage *past, size_t hidden)
{
    const struct schema *raw = shape->raw;
    size_t now = schema_find_column(raw, past->columns[hidden].name);
    if (now == raw->column_count)
        return find_new_column(shape, past);
    size_t place = hidden;
    for (size_t i = hidden; i-- > 0;) {
        size_t neighbour = schema_find_column(raw, past->columns[i].name);
        if (neighbour < now) {
            place = neighbour + hidden - i;
            break;
        }
    }
    bool replaced = seems_replaced(raw, past, hidden, now);
    for (size_t at = 0; at < raw->column_count; at++) {
        if (!is_bare(shape, at) || raw->columns[at].type != past->columns[hidden].type)
            continue;
        size_t was = lineage_find(past, raw->columns[at].name);
        if (was == past->column_count ? replaced || (at == place && at < now)
                                      : at == hidden && was == now)
            return at;
    }
    return raw->column_count;
}

bool doubt_columns(const struct shape *shape, const struct lineage *past, struct error *err)
{
    const struct schema *raw = shape->raw;
    for (size_t i = 0; !shape->binding.has_allowlist && i < past->column_count; i++) {
        const char *name = past->columns[i].name;
        if (!past->columns[i].hidden || !is_still_meant(shape, past, name))
            continue;
        size_t suspect = find_stand_in(shape, past, i);
        if (suspect == raw->column_count)
            continue;
        error_set(err, ERROR_TABLE, "column \"%s\" may be \"%s\", which rules hide, renamed",
                  raw->columns[suspect].name, name);
        error_detail(err, "The table changed in a way that the log does not show.");
        return error_hint(err, "Mask or exclude the column in the table's rule, or list all that "
                               "may be shown in its `columns`; then reload or restart the agent.");
    }
    return true;
}

static bool hides_any(const struct rule *rule)
{
    return rule->exclude.count || rule->columns.count || rule->mask_count;
}

bool doubt_table(const struct shape *shape, const struct rules *rules, struct table_name other,
                 const struct lineage *others, struct error *err)
{
    const struct schema *raw = shape->raw;
    bool guarded = false;
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        bool own = binding_applies(rule, raw->name, &shape->binding.lineage);
        bool theirs = binding_applies(rule, other, others);
        if (own && !theirs)
            return true;
        guarded |= theirs && !own && hides_any(rule);
    }
    size_t shared = 0;
    const char *exposed = NULL;
    for (size_t i = 0; guarded && i < others->column_count; i++) {
        size_t at = schema_find_column(raw, others->columns[i].name);
        shared += at < raw->column_count;
        if (others->columns[i].hidden && is_bare(shape, at))
            exposed = raw->columns[at].name;
    }
    if (!exposed || 4 * shared < 3 * others->column_count)
        return true;
    error_set(err, ERROR_TABLE, "it may be %s.%s renamed%s, whose rules hide column \"%s\"",
              other.db, other.table, others->partitioned ? " or a partition of it" : "", exposed);
    error_detail(err, "It is new, has much the same columns, and has no rule of its own.");
    return error_hint(err, "Give it a rule, even one with only mode = \"mirror\", or add it to "
                           "exclude_tables; then reload or restart the agent.");
}
