#include <stdlib.h>

#include "mysql/log/family.h"
#include "mysql/log/state.h"

/* Bytes that passed their checksum and still cannot be read will not read better another time. */
static bool lose_or_fail(struct source_log *log, struct followed *table, struct error *err)
{
    if (err->kind != ERROR_STALE && err->kind != ERROR_DATA)
        return false;
    transaction_lose(log, table, err->message);
    return true;
}

static bool prepare_decoder(struct source_log *log, struct followed *table,
                            const struct table_map *map, struct error *err)
{
    if (table->decoder && span_equal(buffer_span(&table->layout), map->layout))
        return true;
    followed_set_schema(table, table->schema);
    table->decoder = row_decoder_new(&log->format, map, table->schema, log->charsets, err);
    buffer_add(&table->layout, map->layout.bytes, map->layout.size);
    if (!table->decoder)
        return lose_or_fail(log, table, err);
    const struct listener *listener = &log->listener;
    if (listener->in_full)
        return true;
    row_decoder_trim_before(table->decoder);
    for (size_t i = 0; listener->column_use && i < table->schema->column_count; i++)
        if (listener->column_use(listener->context, table->epoch, table->schema->columns[i].name) ==
            COLUMN_COMPARED)
            row_decoder_keep_before(table->decoder, i);
    return true;
}

bool changes_map(struct source_log *log, const struct event *event, struct error *err)
{
    struct table_map map;
    if (!table_map_parse(&log->format, event, &map, err))
        return false;
    struct followed *table = registry_get(&log->registry, map.name);
    if (!table->schema && !table->noticed)
        transaction_lose(log, table, "it was written to");
    struct mapping mapping = {.id = map.id, .family = family_find(&log->registry, map.name)};
    if (mapping.family)
        cascades_map(mapping.family, &map);
    if (log->transaction.xid)
        xa_note_table(log, map.name);
    if (transaction_concerns(log, table)) {
        mapping.table = table;
        savepoints_note_write(log, table);
    }
    buffer_add(&log->transaction.mappings, &mapping, sizeof mapping);
    return !mapping.table || prepare_decoder(log, table, &map, err);
}

static const struct mapping *find_mapping(const struct transaction *transaction, uint64_t id)
{
    const struct mapping *mappings = (const void *)transaction->mappings.bytes;
    for (size_t i = transaction->mappings.size / sizeof *mappings; i > 0; i--)
        if (mappings[i - 1].id == id)
            return &mappings[i - 1];
    return NULL;
}

/* Fills what an update left alone from its before image. False if the sink cannot apply the row. */
static bool complete_images(const struct source_log *log, const struct schema *schema,
                            const struct value *before, struct value *after)
{
    size_t count = schema->column_count;
    /* MySQL's after image has every column that changed, generated and automatic ones too. MariaDB
     * leaves out virtual columns, and those that a REPLACE resets to their defaults. */
    if (value_any_absent(after, count) && (!before || log->format.mariadb))
        return false;
    if (!before)
        return true;
    for (size_t i = 0; after && i < count; i++)
        if (after[i].kind == VALUE_ABSENT)
            after[i] = before[i];
    /* A journal's readers see a new key as a new row, and could not fill it. */
    bool must_stay = log->listener.in_full && value_any_absent(after, count);
    for (size_t i = 0; i < schema->key_count; i++) {
        size_t at = schema->key[i];
        if (before[at].kind == VALUE_ABSENT || (must_stay && !value_equal(&before[at], &after[at])))
            return false;
    }
    return schema->key_count || !value_any_absent(before, count);
}

static bool tell_rows(struct source_log *log, struct followed *table, struct rows *rows,
                      struct error *err)
{
    static const enum record_kind kinds[] = {
        [ROWS_INSERT] = RECORD_INSERT,
        [ROWS_UPDATE] = RECORD_UPDATE,
        [ROWS_DELETE] = RECORD_DELETE,
    };
    size_t count = table->schema->column_count;
    while (rows->rest.left && !table->lost) {
        struct value *before = NULL;
        struct value *after = NULL;
        arena_reset(&log->scratch);
        if (!rows_next(rows, table->decoder, &log->scratch, &before, &after, err))
            return lose_or_fail(log, table, err);
        struct record record = {
            .kind = kinds[rows->kind],
            .epoch = table->epoch,
            .before = before,
            .after = after,
            .value_count = count,
        };
        if (!complete_images(log, table->schema, before, after))
            transaction_lose(log, table, "a session logged a partial row image");
        else if (!log->listener.record(log->listener.context, &record, err))
            return false;
    }
    return true;
}

/* Each row's cascades come before the row itself, and after the rows before it. */
static bool tell_parents(struct source_log *log, struct followed *table, struct family *family,
                         struct rows *rows, struct error *err)
{
    while (rows->rest.left) {
        struct rows taken = *rows;
        if (!cascades_tell(log, family, rows, err))
            return false;
        taken.rest.left -= rows->rest.left;
        if (table && !tell_rows(log, table, &taken, err))
            return false;
    }
    return true;
}

bool changes_rows(struct source_log *log, const struct event *event, struct error *err)
{
    struct rows rows;
    if (!rows_open(&log->format, event, &rows, err))
        return false;
    const struct mapping *mapping = find_mapping(&log->transaction, rows.table_id);
    if (!mapping && rows.rest.left)
        transaction_lose_all(log, NULL, "the binlog has rows with no table map");
    struct followed *table = mapping ? mapping->table : NULL;
    struct family *family = mapping ? mapping->family : NULL;
    if (rows.flags & ROWS_FLAG_STATEMENT_END)
        log->transaction.mappings.size = 0;
    bool cascades = false;
    if (!cascades_open(log, family, &rows, &cascades, err))
        return false;
    if (cascades)
        return tell_parents(log, table, family, &rows, err);
    return !table || tell_rows(log, table, &rows, err);
}
