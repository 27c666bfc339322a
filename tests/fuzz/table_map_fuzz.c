/* A table map, alone and against each captured table.
 * Input: MariaDB 1, the capture's index 1, and the event's body. */
#include "../unit/mysql/binlog/captured_events.h"
#include "mysql/binlog/layout.h"
#include "mysql/binlog/rows.h"
#include "properties.h"
#include "samples.h"

/* Reading a row trusts these. */
static void require_readable(const struct layout *layout)
{
    assert(layout->column_count >= 1 && layout->column_count <= SCHEMA_MAX_COLUMNS);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct logged_column *column = &layout->columns[i];
        assert(column->size_bytes <= 4);
        assert(column->type != LOGGED_BIT || column->precision <= 64);
    }
}

static bool run(struct cursor in, struct arena *arena)
{
    bool mariadb = fuzz_take_number(&in, 1) & 1;
    const struct capture *capture = samples_capture(fuzz_take_number(&in, 1));
    if (!capture)
        return false;
    struct binlog_format format = samples_format(capture->server_version, mariadb);
    struct span body = fuzz_take_part(&in, arena);
    struct event event = {.type = EVENT_TABLE_MAP, .body = {body.bytes, body.size}};
    struct table_map map;
    struct layout layout;
    struct error err = {0};
    if (!table_map_parse(&format, &event, &map, &err) ||
        !layout_parse(&format, map.layout, arena, &layout, &err))
        return require_refusal(&err);
    assert(strlen(map.name.db) + strlen(map.name.table) + map.layout.size < body.size);
    require_readable(&layout);

    struct schema *schema = capture_schema(capture);
    struct charsets *charsets = charsets_new(capture_lookup, NULL);
    struct row_decoder *decoder = row_decoder_new(&format, &map, schema, charsets, &err);
    bool ok = decoder || require_refusal(&err);
    row_decoder_free(decoder);
    charsets_free(charsets);
    schema_release(schema);
    return ok;
}

static void seed(struct arena *arena)
{
    for (size_t i = 0; samples_capture(i); i++) {
        fuzz_add_number(false, 1);
        fuzz_add_number(i, 1);
        fuzz_add_part(from_hex(arena, samples_capture(i)->table_map));
        fuzz_seed();
    }
}

FUZZ_TARGET("table_map", run, seed)
