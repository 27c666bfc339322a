/* InnoDB logs a parent's row but not what its foreign keys then did to the children. These are the
 * records that have the sink do the same. */
#include "mysql/log/family.h"
#include "mysql/log/state.h"

enum {
    MAX_KEY_COLUMNS = 64, /* servers allow 16 or 32 */
};

void cascades_map(struct family *family, const struct table_map *map)
{
    if (span_equal(buffer_span(&family->layout), map->layout))
        return;
    family->layout.size = 0;
    buffer_add(&family->layout, map->layout.bytes, map->layout.size);
    row_decoder_free(family->decoder);
    family->decoder = NULL;
}

static void find_effects(struct source_log *log, struct family *family)
{
    struct buffer *now = &log->text;
    now->size = 0;
    for (size_t i = 0; i < family_heir_count(family); i++) {
        struct followed *heir = family_heir(family, i);
        if (transaction_concerns(log, heir))
            buffer_add(now, (const void *)&heir, sizeof(struct followed *));
    }
    if (now->size && span_equal(buffer_span(now), buffer_span(&family->concerned)))
        return;
    family_reset(family);
    buffer_add(&family->concerned, now->bytes, now->size);
    if (now->size)
        effects_find(&family->effects, family->name,
                     (struct followed *const *)(const void *)now->bytes,
                     now->size / sizeof(struct followed *), log->format.server_version);
}

static const struct outcome *outcome_of(const struct effect *effect, enum rows_kind kind)
{
    const struct outcome *outcome = kind == ROWS_DELETE ? &effect->on_delete : &effect->on_update;
    return outcome->table_count || outcome->casualty_count ? outcome : NULL;
}

static void lose_casualties(struct source_log *log, const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->casualty_count; i++)
        transaction_lose(log, outcome->casualties[i].table, outcome->casualties[i].reason);
}

static void lose_outcome(struct source_log *log, const struct family *family,
                         const struct outcome *outcome, const char *cause)
{
    const char *reason = arena_printf(&log->scratch, "cannot follow cascades from %s.%s: %s",
                                      family->name.db, family->name.table, cause);
    for (size_t i = 0; i < outcome->table_count; i++)
        transaction_lose(log, outcome->tables[i], reason);
    lose_casualties(log, outcome);
}

static bool lose_or_fail(struct source_log *log, const struct family *family, enum rows_kind kind,
                         const struct error *err)
{
    if (err->kind != ERROR_STALE && err->kind != ERROR_DATA)
        return false;
    for (size_t i = 0; i < family->effects.key_count; i++) {
        const struct outcome *outcome = outcome_of(&family->effects.keys[i], kind);
        if (outcome)
            lose_outcome(log, family, outcome, err->message);
    }
    return true;
}

static bool prepare_decoder(struct source_log *log, struct family *family, struct error *err)
{
    const struct effects *effects = &family->effects;
    struct table_map map = {.name = family->name, .layout = buffer_span(&family->layout)};
    family->decoder = row_decoder_new(&log->format, &map, effects->parent, log->charsets, err);
    if (!family->decoder)
        return false;
    bool *wanted = arena_new(&log->scratch, effects->parent->column_count, sizeof *wanted);
    for (size_t i = 0; i < effects->key_count; i++)
        for (size_t j = 0; effects->keys[i].parent_columns && j < effects->keys[i].column_count;
             j++)
            wanted[effects->keys[i].parent_columns[j]] = true;
    row_decoder_select(family->decoder, wanted);
    return true;
}

bool cascades_open(struct source_log *log, struct family *family, const struct rows *rows,
                   bool *due, struct error *err)
{
    *due = false;
    if (!family || rows->kind == ROWS_INSERT ||
        (rows->flags & (ROWS_FLAG_NO_FOREIGN_KEY_CHECKS | ROWS_FLAG_CASCADES_LOGGED)))
        return true;
    find_effects(log, family);
    for (size_t i = 0; i < family->effects.key_count; i++) {
        const struct effect *effect = &family->effects.keys[i];
        const struct outcome *outcome = outcome_of(effect, rows->kind);
        if (outcome && !effect->parent_columns)
            lose_casualties(log, outcome);
        else if (outcome)
            *due = true;
    }
    if (!*due || family->decoder || prepare_decoder(log, family, err))
        return true;
    *due = false;
    return lose_or_fail(log, family, rows->kind, err);
}

/* One row's values in the columns that one key refers to. */
struct referenced {
    struct value before[MAX_KEY_COLUMNS];
    struct value after[MAX_KEY_COLUMNS];
    bool complete;
};

/* Returns whether the change may have found children to act on. */
static bool pick(const struct effect *effect, const struct value *before, const struct value *after,
                 struct referenced *out)
{
    bool changed = !after;
    out->complete = effect->column_count <= MAX_KEY_COLUMNS;
    for (size_t i = 0; i < effect->column_count && i < MAX_KEY_COLUMNS; i++) {
        size_t column = effect->parent_columns[i];
        if (before[column].kind == VALUE_NULL)
            return false;
        out->complete = out->complete && before[column].kind != VALUE_ABSENT;
        out->before[i] = before[column];
        out->after[i] =
            after && after[column].kind != VALUE_ABSENT ? after[column] : before[column];
        changed = changed || !value_equal(&out->before[i], &out->after[i]);
    }
    return changed;
}

/* MariaDB lets a key refer to a virtual column, but does not act when that changes. Nor need a
 * partial image show the change. */
static bool may_change_generated(const struct schema *parent, const struct effect *effect,
                                 const struct value *before, const struct value *after)
{
    for (size_t i = 0; after && i < effect->column_count; i++) {
        size_t column = effect->parent_columns[i];
        if (parent->columns[column].generated &&
            (after[column].kind == VALUE_ABSENT || !value_equal(&before[column], &after[column])))
            return true;
    }
    return false;
}

static bool tell_effect(struct source_log *log, const struct family *family,
                        const struct effect *effect, const struct value *before,
                        const struct value *after, struct error *err)
{
    const struct outcome *outcome = outcome_of(effect, after ? ROWS_UPDATE : ROWS_DELETE);
    struct referenced values;
    if (!outcome || !effect->parent_columns)
        return true;
    if (log->format.mariadb &&
        may_change_generated(family->effects.parent, effect, before, after)) {
        lose_outcome(log, family, outcome, "a key refers to a generated column");
        return true;
    }
    if (!pick(effect, before, after, &values))
        return true;
    if (!values.complete) {
        lose_outcome(log, family, outcome, "a session logged a partial row image");
        return true;
    }
    lose_casualties(log, outcome);
    if (!outcome->table_count)
        return true;
    struct record record = {
        .kind = after ? RECORD_CASCADE_UPDATE : RECORD_CASCADE_DELETE,
        .epoch = outcome->tables[0]->epoch,
        .foreign_key = effect->foreign_key,
        .before = values.before,
        .after = after ? values.after : NULL,
        .value_count = effect->column_count,
        .reach = outcome->reach,
        .reach_count = outcome->reach_count,
    };
    return log->listener.record(log->listener.context, &record, err);
}

bool cascades_tell(struct source_log *log, struct family *family, struct rows *rows,
                   struct error *err)
{
    struct value *before = NULL;
    struct value *after = NULL;
    arena_reset(&log->scratch);
    if (!rows_next(rows, family->decoder, &log->scratch, &before, &after, err)) {
        rows->rest.left = 0;
        return lose_or_fail(log, family, rows->kind, err);
    }
    for (size_t i = 0; i < family->effects.key_count; i++)
        if (!tell_effect(log, family, &family->effects.keys[i], before, after, err))
            return false;
    return true;
}
