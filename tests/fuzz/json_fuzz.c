/* Binary JSON, and partial updates of it.
 * Input: whether the server is 5.7, 1; then as parts a document, and differences to apply. */
#include "../unit/mysql/binlog/captured_events.h"
#include "mysql/binlog/cell.h"
#include "mysql/binlog/json.h"
#include "mysql/binlog/json_diff.h"
#include "mysql/binlog/rows.h"
#include "properties.h"
#include "samples.h"

static bool run(struct cursor in, struct arena *arena)
{
    unsigned version = fuzz_take_number(&in, 1) & 1 ? 50720 : 80402;
    struct buffer text = {0};
    struct error err = {0};
    bool ok = json_to_text(fuzz_take_part(&in, arena), 0, version, &text, &err);
    while (ok && in.left)
        ok = json_diff_apply(&text, fuzz_take_part(&in, arena), version, &err);
    if (ok)
        require_json(buffer_span(&text));
    buffer_free(&text);
    return ok || require_refusal(&err);
}

/* Takes a row image, and notes its cells. One that is NULL or left out has no bytes. */
static void take_image(const struct layout *layout, const uint8_t *present, struct cursor *in,
                       struct cursor *cells)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->column_count; i++)
        count += bitmap_has(present, i);
    const uint8_t *nulls = NULL;
    bool ok = cursor_take(in, bitmap_size(count), &nulls);
    for (size_t i = 0, place = 0; ok && i < layout->column_count; i++) {
        const struct logged_column *column = &layout->columns[i];
        struct column_plan plan = {.size = column->size, .size_bytes = column->size_bytes};
        cells[i] = (struct cursor){0};
        if (bitmap_has(present, i) && !bitmap_has(nulls, place++))
            ok = cell_take(&plan, in, &cells[i]);
    }
    assert(ok);
}

/* A seed for each JSON cell of a row's first image, with any differences that follow it. */
static void seed_row(const struct layout *layout, struct rows *rows, struct arena *arena)
{
    struct cursor *first = arena_new(arena, layout->column_count, sizeof *first);
    struct cursor *second = arena_new(arena, layout->column_count, sizeof *second);
    struct cursor *in = &rows->rest;
    take_image(layout, rows->kind == ROWS_INSERT ? rows->after_present : rows->before_present, in,
               first);
    /* No capture has over eight JSON columns. */
    uint64_t partial = rows->partial_json && fuzz_take_number(in, 1) ? fuzz_take_number(in, 1) : 0;
    if (rows->kind == ROWS_UPDATE)
        take_image(layout, rows->after_present, in, second);
    for (size_t i = 0; i < layout->column_count; i++) {
        if (layout->columns[i].type != LOGGED_JSON)
            continue;
        fuzz_add_number(false, 1);
        fuzz_add_part((struct span){first[i].next, first[i].left});
        if (partial & 1)
            fuzz_add_part((struct span){second[i].next, second[i].left});
        fuzz_seed();
        partial >>= 1;
    }
}

static struct event event_of(uint8_t type, const char *hex, struct arena *arena)
{
    struct span body = from_hex(arena, hex);
    return (struct event){.type = type, .body = {body.bytes, body.size}};
}

static void seed(struct arena *arena)
{
    const struct capture *capture = NULL;
    for (size_t i = 0; (capture = samples_capture(i)); i++) {
        if (!strstr(capture->name, "json"))
            continue;
        struct binlog_format format = samples_format(capture->server_version, false);
        struct event event = event_of(EVENT_TABLE_MAP, capture->table_map, arena);
        struct table_map map;
        struct layout layout;
        struct rows rows;
        struct error err;
        bool ok = table_map_parse(&format, &event, &map, &err) &&
                  layout_parse(&format, map.layout, arena, &layout, &err);
        for (const char *const *hex = capture->events; ok && *hex; hex++) {
            event = event_of(capture->event_type, *hex, arena);
            ok = rows_open(&format, &event, &rows, &err);
            while (ok && rows.rest.left)
                seed_row(&layout, &rows, arena);
        }
        assert(ok);
    }
}

FUZZ_TARGET("json", run, seed)
