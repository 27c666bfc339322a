#include "pipeline/trace.h"

#include "pipeline/cascade.h"

static size_t locate(const struct row_name *name, size_t index, const struct schema *schema)
{
    if (name->key_parts && name->count == schema->key_count)
        return schema->key[name->key_parts[index]];
    return schema_find_column(schema, name->columns[index]);
}

/* Which of the name's columns is this part of the key; their count if none is. */
static size_t find_part(const struct row_name *name, const struct schema *schema, size_t part)
{
    size_t at = 0;
    while (at < name->count && locate(name, at, schema) != schema->key[part])
        at++;
    return at;
}

const char *row_name_repeated(const struct row_name *name, const struct schema *schema)
{
    for (size_t i = 0; schema && i < name->count; i++)
        for (size_t j = 0; j < i; j++)
            if (locate(name, i, schema) < schema->column_count &&
                locate(name, i, schema) == locate(name, j, schema))
                return name->columns[i];
    return NULL;
}

bool row_name_is_key(const struct row_name *name, const struct schema *schema)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (find_part(name, schema, i) == name->count)
            return false;
    return schema->key_count == name->count;
}

void row_name_follow_key(struct row_name *name, const struct schema *schema, struct arena *arena)
{
    if (!schema || !row_name_is_key(name, schema))
        return;
    size_t *parts = arena_new(arena, name->count, sizeof *parts);
    for (size_t i = 0; i < name->count; i++)
        parts[find_part(name, schema, i)] = i;
    name->key_parts = parts;
}

static bool parse_values(const struct row_name *name, struct arena *arena, struct row_match *match,
                         struct error *err)
{
    for (size_t i = 0; i < match->count; i++)
        if (!name->parse(name->context, match->schema, match->columns[i], name->texts[i], arena,
                         &match->values[i], err))
            return false;
    return true;
}

bool row_name_match(const struct row_name *name, struct schema *schema, struct arena *arena,
                    struct row_match *out, struct error *err)
{
    *out = (struct row_match){
        .schema = schema,
        .columns = arena_new(arena, name->count, sizeof *out->columns),
        .values = arena_new(arena, name->count, sizeof *out->values),
        .count = name->count,
        .is_key = row_name_is_key(name, schema),
    };
    for (size_t i = 0; i < name->count; i++) {
        out->columns[i] = locate(name, i, schema);
        if (!schema_check_name(schema, name->columns[i], err)) {
            err->kind = ERROR_USAGE;
            return false;
        }
        if (out->columns[i] == schema->column_count)
            return error_set(err, ERROR_USAGE, "it has no column \"%s\" in the stream",
                             name->columns[i]);
    }
    return parse_values(name, arena, out, err);
}

bool trace_start(struct trace *trace, const struct row_name *name, uint64_t epoch,
                 struct schema *schema, struct error *err)
{
    *trace = (struct trace){.name = name, .epoch = epoch};
    return !schema || row_name_match(name, schema_hold(schema), &trace->arena, &trace->match, err);
}

void trace_free(struct trace *trace)
{
    schema_release(trace->match.schema);
    arena_free(&trace->arena);
}

bool row_match_has(const struct row_match *match, size_t index, struct value value)
{
    enum type type = match->schema->columns[match->columns[index]].type;
    struct value sought = value_fold(type, match->values[index]);
    value = value_fold(type, value);
    return value_equal(&value, &sought);
}

/* A value that the log left out may be the one. */
static bool is_the_row(const struct trace *trace, const struct value *row)
{
    const struct row_match *match = &trace->match;
    for (size_t i = 0; row && i < match->count; i++) {
        const struct value *value = &row[match->columns[i]];
        if (value->kind != VALUE_ABSENT && !row_match_has(match, i, *value))
            return false;
    }
    return row != NULL;
}

static bool follow_alteration(struct trace *trace, const struct record *record, struct error *err)
{
    struct row_match *match = &trace->match;
    for (size_t i = 0; i < match->count; i++) {
        size_t at = 0;
        while (at < record->value_count && record->origins[at] != match->columns[i])
            at++;
        trace->needed = trace->needed || at == record->value_count;
        match->columns[i] = at;
    }
    schema_release(match->schema);
    match->schema = trace->needed ? NULL : schema_hold(record->schema);
    return trace->needed || parse_values(trace->name, &trace->arena, match, err);
}

static bool reaches(const struct record *cascade, uint64_t epoch)
{
    for (size_t i = 0; i < cascade->reach_count; i++)
        if (cascade->reach[i].epoch == epoch)
            return true;
    return cascade->epoch == epoch;
}

static bool follow_change(struct trace *trace, const struct record *record)
{
    bool was = is_the_row(trace, record->before);
    bool is = is_the_row(trace, record->after);
    if (!was && !is)
        return false;
    trace->changes++;
    trace->fate = is ? FATE_PRESENT : FATE_GONE;
    /* A row that moves takes its absent values along from its old key. */
    if (!trace->match.is_key || (!is && value_any_absent(record->after, record->value_count)))
        trace->needed = true;
    return true;
}

bool trace_step(struct trace *trace, const struct record *record, bool *touches, struct error *err)
{
    const struct schema *schema = trace->match.schema;
    *touches = false;
    if (cascade_is_record(record)) {
        trace->cascaded = trace->cascaded || reaches(record, trace->epoch);
        return true;
    }
    if (record->epoch != trace->epoch)
        return true;
    if (record->kind == RECORD_TRUNCATE)
        trace->fate = FATE_GONE;
    if (!record->value_count)
        return true;
    if (schema && record->kind == RECORD_ALTER)
        return follow_alteration(trace, record, err);
    if (schema && record->value_count == schema->column_count)
        *touches = follow_change(trace, record);
    else
        trace->needed = true;
    return true;
}

bool trace_remainder(const struct trace *trace, const struct record *record, struct record *out)
{
    *out = *record;
    if (is_the_row(trace, record->before))
        out->before = NULL;
    if (is_the_row(trace, record->after))
        out->after = NULL;
    out->kind = out->before ? RECORD_DELETE : RECORD_INSERT;
    return out->before || out->after;
}

struct record trace_deletion(struct trace *trace)
{
    const struct row_match *match = &trace->match;
    size_t count = match->schema->column_count;
    struct value *row = arena_new(&trace->arena, count, sizeof *row);
    for (size_t i = 0; i < count; i++)
        row[i].kind = VALUE_ABSENT;
    for (size_t i = 0; i < match->count; i++)
        row[match->columns[i]] = match->values[i];
    return (struct record){
        .kind = RECORD_DELETE, .epoch = trace->epoch, .before = row, .value_count = count};
}
