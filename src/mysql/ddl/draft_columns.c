/* Column clauses, in the server's order. First each old column is dropped, changed or renamed, by
 * its old name, so that names can swap. Then, in the statement's order, new columns are added and
 * FIRST and AFTER are obeyed, by the new names. */
#include "model/names.h"
#include "model/record.h"
#include "mysql/ddl/draft.h"
#include "mysql/ddl/fill.h"

struct slot {
    struct column column;
    size_t origin;
    struct column_clause *clause; /* NULL for a column that none names */
};

struct slots {
    struct slot *items;
    size_t count;
};

size_t draft_find_column(const struct schema *schema, const char *name)
{
    size_t at = 0;
    while (at < schema->column_count && !names_equal(schema->columns[at].name, name))
        at++;
    return at;
}

static size_t find_slot(const struct slots *slots, const char *name)
{
    size_t at = 0;
    while (at < slots->count && !names_equal(slots->items[at].column.name, name))
        at++;
    return at;
}

static bool is_in_primary_key(const struct schema *schema, size_t column)
{
    return schema_in_key(schema, column) && schema->key_name &&
           strcmp(schema->key_name, "PRIMARY") == 0;
}

static bool resolve(struct draft *draft, struct column_clause *clause, size_t origin)
{
    struct parser *p = draft->parser;
    struct column *column = &clause->column;
    if (draft->clauses.conversion.charset && encoding_is_given(&clause->type.encoding))
        return parser_refuse(p, "column \"%s\" is defined and converted at once", column->name);
    column->nullable =
        clause->nullability != NULLABILITY_NOT_NULL && !is_in_primary_key(draft->old, origin);
    if (column->type == TYPE_TIMESTAMP && clause->nullability == NULLABILITY_UNSAID) {
        if (p->dialect->explicit_timestamps == SETTING_UNKNOWN)
            return parser_refuse(p, "the binlog does not say whether column \"%s\" takes NULL",
                                 column->name);
        column->nullable = column->nullable && p->dialect->explicit_timestamps == SETTING_ON;
    }
    return data_type_resolve(p, &clause->type, draft->schema.collation, column);
}

/* Gives each old column the clause that names it. */
static bool match_clauses(struct draft *draft, struct slot *old)
{
    for (size_t i = 0; i < draft->clauses.column_count; i++) {
        struct column_clause *clause = &draft->clauses.columns[i];
        if (clause->action == COLUMN_ADD || clause->action == COLUMN_SET_DEFAULT)
            continue;
        size_t at = draft_find_column(draft->old, clause->old_name);
        /* MariaDB can change a column that the same statement adds. */
        if (at == draft->old->column_count && clause->conditional &&
            (clause->action == COLUMN_DROP || draft->clauses.column_count == 1))
            continue;
        if (at == draft->old->column_count || old[at].clause)
            return parser_refuse(draft->parser, "it is not clear which column \"%s\" is",
                                 clause->old_name);
        old[at].clause = clause;
    }
    return true;
}

static bool keep_old(struct draft *draft, struct slots *slots)
{
    const struct encoding *conversion = &draft->clauses.conversion;
    if (!match_clauses(draft, slots->items))
        return false;
    for (size_t i = 0; i < draft->old->column_count; i++) {
        struct column_clause *clause = slots->items[i].clause;
        struct slot slot = {draft->old->columns[i], i, clause};
        if (clause && clause->action == COLUMN_DROP)
            continue;
        if (clause && clause->action == COLUMN_CHANGE) {
            if (!resolve(draft, clause, i))
                return false;
            slot.column = clause->column;
        } else if (conversion->charset && slot.column.charset &&
                   !data_type_convert(draft->parser, conversion, &slot.column)) {
            return false;
        }
        if (clause)
            slot.column.name = clause->column.name;
        slots->items[slots->count++] = slot;
    }
    return true;
}

static bool insert(struct draft *draft, struct slots *slots, struct slot slot)
{
    const struct column_clause *clause = slot.clause;
    size_t at = clause->first ? 0 : slots->count;
    if (clause->after)
        at = find_slot(slots, clause->after) + 1;
    if (at > slots->count)
        return parser_refuse(draft->parser, "it is not clear which column \"%s\" is",
                             clause->after);
    if (slots->count == SCHEMA_MAX_COLUMNS || find_slot(slots, slot.column.name) < slots->count)
        return parser_refuse(draft->parser, "the table has no room for column \"%s\"",
                             slot.column.name);
    memmove(&slots->items[at + 1], &slots->items[at], (slots->count - at) * sizeof slot);
    slots->items[at] = slot;
    slots->count++;
    return true;
}

static bool add(struct draft *draft, struct slots *slots, struct column_clause *clause)
{
    const char *name = clause->column.name;
    bool existed = draft_find_column(draft->old, name) < draft->old->column_count;
    size_t at = find_slot(slots, name);
    if (clause->conditional && at < slots->count &&
        (existed || slots->items[at].origin == ORIGIN_NONE))
        return true;
    if (clause->conditional && existed)
        return parser_refuse(draft->parser, "it is not clear whether column \"%s\" is added", name);
    return resolve(draft, clause, ORIGIN_NONE) &&
           insert(draft, slots, (struct slot){clause->column, ORIGIN_NONE, clause});
}

static bool move(struct draft *draft, struct slots *slots, const struct column_clause *clause)
{
    for (size_t at = 0; at < slots->count; at++) {
        struct slot slot = slots->items[at];
        if (slot.clause != clause)
            continue;
        slots->count--;
        memmove(&slots->items[at], &slots->items[at + 1], (slots->count - at) * sizeof slot);
        return insert(draft, slots, slot);
    }
    return true;
}

static bool place_new(struct draft *draft, struct slots *slots)
{
    for (size_t i = 0; i < draft->clauses.column_count; i++) {
        struct column_clause *clause = &draft->clauses.columns[i];
        if (clause->action == COLUMN_ADD
                ? !add(draft, slots, clause)
                : (clause->first || clause->after) && !move(draft, slots, clause))
            return false;
    }
    for (size_t i = 0; i < draft->clauses.column_count; i++) {
        const struct column_clause *clause = &draft->clauses.columns[i];
        size_t at =
            clause->action == COLUMN_SET_DEFAULT ? find_slot(slots, clause->old_name) : SIZE_MAX;
        if (at < slots->count && slots->items[at].origin == ORIGIN_NONE)
            return parser_refuse(draft->parser, "column \"%s\" is added and altered at once",
                                 clause->old_name);
    }
    return true;
}

static bool check(struct draft *draft, const struct slot *slot, struct value *fill)
{
    if (slot->origin == ORIGIN_NONE && draft_disregards(draft, slot->column.name) &&
        !slot->column.auto_increment) {
        *fill = (struct value){.kind = VALUE_ABSENT};
        return true;
    }
    if (slot->origin == ORIGIN_NONE)
        return fill_value(draft->parser, slot->clause, fill);
    const struct column *from = &draft->old->columns[slot->origin];
    const struct column *to = &slot->column;
    bool converted =
        from->collation && to->collation && strcmp(from->collation, to->collation) != 0;
    if (converted && to->generated)
        return parser_refuse(draft->parser, "the generated column \"%s\" is converted", to->name);
    if (converted || (slot->clause && slot->clause->action == COLUMN_CHANGE))
        return draft_check_change(draft, from, to);
    return !slot->clause || draft_check_rename(draft, from, to->name);
}

bool draft_columns(struct draft *draft)
{
    struct arena *arena = draft->parser->arena;
    struct schema *schema = &draft->schema;
    size_t most = draft->old->column_count + draft->clauses.column_count;
    struct slots slots = {.items = arena_new(arena, most, sizeof *slots.items)};
    if (!keep_old(draft, &slots) || !place_new(draft, &slots))
        return false;
    if (!slots.count)
        return parser_refuse(draft->parser, "it leaves no column");

    schema->column_count = slots.count;
    schema->columns = arena_new(arena, slots.count, sizeof *schema->columns);
    draft->origins = arena_new(arena, slots.count, sizeof *draft->origins);
    draft->fills = arena_new(arena, slots.count, sizeof *draft->fills);
    for (size_t i = 0; i < slots.count; i++) {
        schema->columns[i] = slots.items[i].column;
        draft->origins[i] = slots.items[i].origin;
    }
    for (size_t i = 0; i < slots.count; i++)
        if (!check(draft, &slots.items[i], &draft->fills[i]))
            return false;
    return true;
}
