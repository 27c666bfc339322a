/* pgoutput's messages, their cells, and the events that those become.
 * Input: a message in each part. Rows are read with the last Relation message's types. */
#include <float.h>

#include "../unit/hex.h"
#include "../unit/postgres/source/follow/captured_messages.h"
#include "format/format.h"
#include "model/value_text.h"
#include "postgres/source/cell.h"
#include "postgres/source/follow/pgoutput.h"
#include "properties.h"

/* Only the catalog knows an array's element, so here this bit of an OID makes an array of it. */
#define ARRAY_OF 0x80000000U

static struct schema *schema_of(const struct pgs_message *relation)
{
    struct schema *schema = schema_new((struct table_name){relation->schema, relation->name});
    schema->column_count = relation->attribute_count;
    schema->columns = arena_new(&schema->arena, schema->column_count, sizeof *schema->columns);
    schema->key = arena_new(&schema->arena, schema->column_count, sizeof *schema->key);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct pgs_attribute *attribute = &relation->attributes[i];
        schema->columns[i].name = arena_strdup(&schema->arena, attribute->name);
        pgs_cell_column(attribute->type_oid & ~ARRAY_OF, attribute->typmod,
                        attribute->type_oid & ARRAY_OF, &schema->arena, &schema->columns[i]);
        if (attribute->in_identity)
            schema->key[schema->key_count++] = i;
    }
    return schema;
}

static void require_same_once_printed(const struct column *column, const struct value *value,
                                      struct arena *arena)
{
    struct buffer text = {0};
    struct value again;
    struct error err;
    bool ok = value_text_add(&text, column->type, value) &&
              pgs_cell_decode(column, buffer_span(&text), arena, &again, &err);
    assert(ok && value_equal(value, &again));
    buffer_free(&text);
}

static bool read_row(const struct schema *schema, const struct pgs_tuple *tuple,
                     struct arena *arena, const struct value **out)
{
    if (!tuple->datums || tuple->count != schema->column_count)
        return !tuple->datums;
    struct value *row = arena_new(arena, tuple->count, sizeof *row);
    for (size_t i = 0; i < tuple->count; i++) {
        struct error err = {0};
        struct span text = tuple->datums[i].text;
        if (tuple->datums[i].kind != PGS_DATUM_TEXT) {
            row[i].kind = tuple->datums[i].kind == PGS_DATUM_NULL ? VALUE_NULL : VALUE_ABSENT;
            continue;
        }
        if (schema->columns[i].type == TYPE_DECIMAL && text.size > DBL_MAX_10_EXP)
            text.size = DBL_MAX_10_EXP; /* jansson reads no number that a double cannot hold */
        text.bytes = arena_copy(arena, text.bytes, text.size); /* so that a read past it shows */
        if (!pgs_cell_decode(&schema->columns[i], text, arena, &row[i], &err))
            return err.kind != ERROR_TABLE && require_refusal(&err);
        require_same_once_printed(&schema->columns[i], &row[i], arena);
    }
    *out = row;
    return true;
}

static void require_events(struct schema *schema, const struct record *record)
{
    static const enum format formats[] = {FORMAT_JSON, FORMAT_DEBEZIUM, FORMAT_WAL2JSON};
    struct event event = {
        .op = !record->before ? EVENT_INSERT
              : record->after ? EVENT_UPDATE
                              : EVENT_DELETE,
        .provenance = &(struct provenance){"postgresql", "0/10", "7", "", 16},
        .schema = schema,
        .before = record->before,
        .after = record->after,
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct formatter *formatter = formatter_new(formats[i], "s");
        require_json(format_event(formatter, &event).body);
        formatter_free(formatter);
    }
}

static bool take_change(struct schema *schema, const struct pgs_message *message,
                        struct arena *arena)
{
    struct record record = {.value_count = schema->column_count};
    if (!read_row(schema, &message->before, arena, &record.before) ||
        !read_row(schema, &message->after, arena, &record.after))
        return false;
    record.kind = !record.before ? RECORD_INSERT : record.after ? RECORD_UPDATE : RECORD_DELETE;
    require_stored_record(&record);
    require_events(schema, &record);
    return true;
}

static bool run(struct cursor in, struct arena *arena)
{
    struct pgs_decoder decoder = {0};
    struct schema *schema = NULL;
    bool ok = true;
    while (ok && in.left) {
        struct pgs_message message;
        struct error err = {0};
        if (!pgs_decode(&decoder, fuzz_take_part(&in, arena), &message, &err)) {
            ok = require_refusal(&err);
        } else if (message.kind == PGS_RELATION) {
            schema_release(schema);
            schema = schema_of(&message);
        } else if (schema && (message.before.datums || message.after.datums)) {
            ok = take_change(schema, &message, arena);
        }
    }
    schema_release(schema);
    pgs_decoder_free(&decoder);
    return ok;
}

/* A table of one column, and an insert. */
static void seed_cell(uint32_t oid, const char *text, struct arena *arena)
{
    fuzz_add_part(
        from_hex(arena, arena_printf(arena, "520000000161006200640001016300%08xffffffff", oid)));
    struct buffer insert = {0};
    struct span head =
        from_hex(arena, arena_printf(arena, "49000000014e000174%08zx", strlen(text)));
    buffer_add(&insert, head.bytes, head.size);
    buffer_add_text(&insert, text);
    fuzz_add_part(buffer_span(&insert));
    fuzz_seed();
    buffer_free(&insert);
}

static void seed(struct arena *arena)
{
    static const struct {
        uint32_t oid;
        const char *text;
    } cells[] = {
        {16, "t"},
        {17, "\\x00"},
        {20, "-12"},
        {26, "4294967295"},
        {600, "(1.5,-2)"},
        {701, "-1.5e+300"},
        {790, "-$1,234.50"},
        {1082, "5874897-12-31"},
        {1083, "24:00:00"},
        {1114, "294276-12-31 23:59:59.999999"},
        {1184, "4714-11-24 00:00:00+00 BC"},
        {1186, "-1 years -2 mons +3 days 04:05:06.7"},
        {1266, "01:02:03.4-05:30"},
        {1562, "101000001"},
        {1700, "-12.50"},
    };
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        seed_cell(cells[i].oid, cells[i].text, arena);
        seed_cell(cells[i].oid | ARRAY_OF,
                  arena_printf(arena, "[0:1][1:1]={{\"%s\"},{NULL}}", cells[i].text), arena);
    }
    struct span relation = {0};
    for (size_t i = 0; i < COUNT_OF(captured_messages); i++) {
        struct span message = from_hex(arena, captured_messages[i]);
        if (relation.size)
            fuzz_add_part(relation);
        fuzz_add_part(message);
        fuzz_seed();
        if (message.bytes[0] == PGS_RELATION)
            relation = message;
    }
}

FUZZ_TARGET("pgoutput", run, seed)
