/* After its post-header, a row event holds: extra data (version 2 only), the column count, a
 * bitmap of the columns present in each kind of image, and the images. An image is a bitmap of
 * NULLs with a bit for each present column, then the values of the others. */
#include "mysql/binlog/rows.h"

#include <stdlib.h>

#include "base/mem.h"
#include "mysql/binlog/cell.h"
#include "mysql/binlog/fields.h"

enum {
    EXTRA_SIZE_BYTES = 2, /* the extra data's size, which counts these too */
    OPTION_PARTIAL_JSON = 1,
};

struct row_decoder {
    struct schema *schema;
    struct arena arena;
    struct column_plan *plans; /* the schema's columns, then the hidden ones */
    size_t plan_count;
    struct cell_reader reader;
};

static bool damaged(struct error *err)
{
    return error_set(err, ERROR_DATA, "a row event is damaged");
}

static bool is_version_1(uint8_t type)
{
    return type >= EVENT_WRITE_ROWS_V1 && type <= EVENT_DELETE_ROWS_V1;
}

bool rows_is_event(uint8_t type)
{
    return is_version_1(type) || (type >= EVENT_WRITE_ROWS && type <= EVENT_DELETE_ROWS) ||
           type == EVENT_PARTIAL_UPDATE_ROWS;
}

static enum rows_kind kind_of(uint8_t type)
{
    if (type == EVENT_WRITE_ROWS || type == EVENT_WRITE_ROWS_V1)
        return ROWS_INSERT;
    return type == EVENT_DELETE_ROWS || type == EVENT_DELETE_ROWS_V1 ? ROWS_DELETE : ROWS_UPDATE;
}

static size_t count_present(const uint8_t *present, size_t column_count)
{
    size_t count = 0;
    for (size_t i = 0; i < column_count / 8; i++)
        count += present[i] == UINT8_MAX ? 8 : (size_t)__builtin_popcount(present[i]);
    unsigned rest = column_count % 8;
    unsigned all = (1U << rest) - 1;
    unsigned last = rest ? present[column_count / 8] & all : 0;
    return count + (last == all ? rest : (size_t)__builtin_popcount(last));
}

static bool skip_extra_data(struct cursor header, struct cursor *in)
{
    uint64_t size = 0;
    return cursor_le(&header, EXTRA_SIZE_BYTES, &size) && size >= EXTRA_SIZE_BYTES &&
           cursor_skip(in, size - EXTRA_SIZE_BYTES);
}

bool rows_open(const struct binlog_format *format, const struct event *event, struct rows *out,
               struct error *err)
{
    *out = (struct rows){
        .kind = kind_of(event->type),
        .partial_json = event->type == EVENT_PARTIAL_UPDATE_ROWS,
        .rest = event->body,
    };
    struct cursor *in = &out->rest;
    struct cursor header;
    uint64_t count = 0;
    if (!table_map_take_header(format, event->type, in, &out->table_id, &out->flags, &header) ||
        (!is_version_1(event->type) && !skip_extra_data(header, in)) || !field_number(in, &count) ||
        count > SCHEMA_MAX_COLUMNS ||
        (out->kind != ROWS_INSERT && !cursor_take(in, bitmap_size(count), &out->before_present)) ||
        (out->kind != ROWS_DELETE && !cursor_take(in, bitmap_size(count), &out->after_present)))
        return damaged(err);
    out->column_count = count;

    /* A minimal image of a row of defaults takes no bytes. Leave one, so that the row is not
     * passed over: rows_next refuses it. */
    if (out->kind == ROWS_INSERT && in->left == 0 && count > 0 &&
        count_present(out->after_present, count) == 0)
        *in = (struct cursor){out->after_present, 1};
    return true;
}

struct row_decoder *row_decoder_new(const struct binlog_format *format, const struct table_map *map,
                                    struct schema *schema, struct charsets *charsets,
                                    struct error *err)
{
    struct row_decoder *decoder = mem_new(1, sizeof *decoder);
    decoder->schema = schema_hold(schema);
    decoder->reader.server_version = format->server_version;

    struct arena parsed = {0};
    struct layout layout;
    if (layout_parse(format, map->layout, &parsed, &layout, err)) {
        decoder->plans = plan_columns(format, &layout, schema, charsets, &decoder->arena, err);
        decoder->plan_count = layout.column_count;
    }
    arena_free(&parsed);
    if (decoder->plans)
        return decoder;
    row_decoder_free(decoder);
    return NULL;
}

void row_decoder_select(struct row_decoder *decoder, const bool *wanted)
{
    for (size_t i = 0; i < decoder->schema->column_count; i++)
        decoder->plans[i].skipped = !wanted[i];
}

void row_decoder_trim_before(struct row_decoder *decoder)
{
    const struct schema *schema = decoder->schema;
    for (size_t i = 0; i < schema->column_count; i++)
        decoder->plans[i].skipped_before = schema->key_count > 0;
    for (size_t i = 0; i < schema->key_count; i++)
        decoder->plans[schema->key[i]].skipped_before = false;
}

void row_decoder_keep_before(struct row_decoder *decoder, size_t column)
{
    decoder->plans[column].skipped_before = false;
}

void row_decoder_free(struct row_decoder *decoder)
{
    if (!decoder)
        return;
    schema_release(decoder->schema);
    arena_free(&decoder->arena);
    buffer_free(&decoder->reader.scratch);
    free(decoder);
}

struct image {
    const uint8_t *present;
    bool before_update;
    bool trimmed;
    /* A bit for each JSON column, present or not: it holds differences from `before`. Or NULL. */
    const uint8_t *partial;
    const struct value *before;
};

static bool read_image(struct row_decoder *decoder, struct image image, struct cursor *in,
                       struct value **out, struct error *err)
{
    const uint8_t *nulls = NULL;
    if (!cursor_take(in, bitmap_size(count_present(image.present, decoder->plan_count)), &nulls))
        return damaged(err);

    const struct schema *schema = decoder->schema;
    struct value *values = arena_alloc(decoder->reader.arena, decoder->plan_count * sizeof *values);
    for (size_t i = 0, place = 0, json = 0, bytes = 0; i < decoder->plan_count; i++) {
        const struct column_plan *plan = &decoder->plans[i];
        struct cursor cell;
        bool partial =
            image.partial && plan->type == LOGGED_JSON && bitmap_has(image.partial, json++);
        if (!bitmap_has(image.present, i))
            values[i] = (struct value){.kind = VALUE_ABSENT};
        else if (bitmap_has(nulls, place++))
            values[i] = (struct value){.kind = VALUE_NULL};
        else if (!cell_take(plan, in, &cell))
            return damaged(err);
        else if (i >= schema->column_count || plan->skipped ||
                 (image.trimmed && plan->skipped_before) ||
                 (image.before_update && plan->wrong_before_update))
            values[i] = (struct value){.kind = VALUE_ABSENT};
        else if (partial
                     ? !cell_read_partial(&decoder->reader, &image.before[i], cell, &values[i], err)
                     : !cell_read(&decoder->reader, plan, cell, &values[i], err))
            return error_context(err, "column \"%s\"", schema->columns[i].name);
        /* Each compressed value may be a thousand times its size in the event. */
        bytes += values[i].size;
        if (bytes > EVENT_MAX_BYTES)
            return error_set(err, ERROR_STALE, "a row's values are over the limit of 1 GB");
    }
    *out = values;
    return true;
}

/* With binlog_row_value_options set, each after image begins with the options that it uses. */
static bool take_value_options(const struct row_decoder *decoder, struct cursor *in,
                               const uint8_t **partial, struct error *err)
{
    uint64_t options = 0;
    if (!field_number(in, &options))
        return damaged(err);
    if (options == 0)
        return true;
    if (options != OPTION_PARTIAL_JSON)
        return error_set(err, ERROR_STALE, "an update was logged with unknown value options");
    size_t json_count = 0;
    for (size_t i = 0; i < decoder->plan_count; i++)
        json_count += decoder->plans[i].type == LOGGED_JSON;
    return cursor_take(in, bitmap_size(json_count), partial) || damaged(err);
}

bool rows_next(struct rows *rows, struct row_decoder *decoder, struct arena *arena,
               struct value **before, struct value **after, struct error *err)
{
    *before = NULL;
    *after = NULL;
    if (rows->column_count != decoder->plan_count)
        return error_set(err, ERROR_DATA, "a row event has %zu columns, and its table map %zu",
                         rows->column_count, decoder->plan_count);

    decoder->reader.arena = arena;
    struct cursor *in = &rows->rest;
    size_t left = in->left;
    struct image old = {
        .present = rows->before_present,
        .before_update = rows->kind == ROWS_UPDATE,
        .trimmed = rows->kind == ROWS_DELETE ||
                   (!rows->partial_json &&
                    count_present(rows->after_present, rows->column_count) == rows->column_count),
    };
    if (old.present && !read_image(decoder, old, in, before, err))
        return false;
    struct image new = {.present = rows->after_present, .before = *before};
    if ((rows->partial_json && !take_value_options(decoder, in, &new.partial, err)) ||
        (new.present && !read_image(decoder, new, in, after, err)))
        return false;
    if (in->left < left)
        return true;
    error_set(err, ERROR_STALE, "a row was logged with none of its columns");
    return error_hint(err, "Set binlog_row_image = 'FULL' in every session at the source.");
}
