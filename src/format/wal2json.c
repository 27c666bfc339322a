#include "format/wal2json.h"

#include <math.h>

#include "base/text.h"
#include "format/row.h"
#include "format/times.h"
#include "model/native.h"
#include "model/value_text.h"

#define PUBLIC_SCHEMA "public."

/* The plugin goes by the declared type, so a domain's values are strings whatever its base is. */
static bool is_built_in(const struct column *column)
{
    return !column->declared_type || !strchr(column->declared_type, '.');
}

/* As a session with the default search_path spells it. A lone name loses its quotes. */
static void write_type(struct writer *writer, const struct column *column)
{
    const char *name = column->declared_type;
    if (!name)
        name = native_type_of(&writer->arena, column);
    else if (text_starts_with(name, PUBLIC_SCHEMA))
        name += strlen(PUBLIC_SCHEMA);
    size_t size = strlen(name);
    bool is_quoted = size > 2 && name[0] == '"' && strchr(name + 1, '"') == name + size - 1;
    writer_text(writer, (struct span){(const uint8_t *)name + is_quoted, size - 2 * is_quoted});
}

static void add_bits(struct buffer *text, uint32_t count, uint64_t bits)
{
    for (uint32_t i = count < 64 ? count : 64; i > 0; i--)
        buffer_add_byte(text, bits >> (i - 1) & 1 ? '1' : '0');
}

static void add_vector(struct buffer *text, const struct value *value)
{
    buffer_add_byte(text, '{');
    for (size_t at = 0; at + sizeof(float) <= value->size; at += sizeof(float)) {
        if (at)
            buffer_add_byte(text, ',');
        value_text_add(text, TYPE_FLOAT,
                       (struct value[]){value_real(cell_float(value->bytes + at))});
    }
    buffer_add_byte(text, '}');
}

static void write_string(struct writer *writer, const struct column *column,
                         const struct value *value)
{
    if (value->kind == VALUE_BAD_DATE || (value->kind == VALUE_INT && column->type == TYPE_TIME)) {
        times_write(writer, column->type, value, 0);
        return;
    }
    struct buffer *text = writer_scratch(writer);
    bool is_binary = column->type == TYPE_BYTES || column->type == TYPE_GEOMETRY;
    if (value->kind == VALUE_INT && column->type == TYPE_BIT)
        add_bits(text, column->precision, (uint64_t)value->integer);
    else if (value->kind == VALUE_BYTES && column->type == TYPE_VECTOR)
        add_vector(text, value);
    else if (value->kind == VALUE_BYTES && is_binary && is_built_in(column))
        buffer_add_hex(text, value->bytes, value->size);
    else
        value_text_add(text, column->type, value);
    writer_text(writer, buffer_span(text));
}

/* An oid is one too, though the model has it as text. */
static bool is_number(const struct column *column)
{
    return column->type <= TYPE_DOUBLE ||
           (column->declared_type && strcmp(column->declared_type, "oid") == 0);
}

/* All of them, though JSON allows no zeros in front. */
static void write_digits(struct writer *writer, struct span text)
{
    size_t at = text.size && text.bytes[0] == '-';
    buffer_add(&writer->out, text.bytes, at);
    while (at + 1 < text.size && text.bytes[at] == '0' && text.bytes[at + 1] != '.')
        at++;
    buffer_add(&writer->out, text.bytes + at, text.size - at);
}

static void write_value(struct writer *writer, const struct column *column,
                        const struct value *value)
{
    if (value->kind == VALUE_NULL)
        writer_null(writer);
    else if (!is_built_in(column) || !(is_number(column) || column->type == TYPE_BOOLEAN))
        write_string(writer, column, value);
    else if (column->type == TYPE_BOOLEAN)
        writer_bool(writer, value->integer != 0);
    else if (value->kind == VALUE_REAL
                 ? !isfinite(value->real)
                 : value->kind == VALUE_BYTES && !value_is_finite_decimal(value))
        writer_null(writer);
    else if (value->kind == VALUE_BYTES)
        write_digits(writer, value_span(value));
    else
        value_text_add(&writer->out, column->type, value);
}

/* Of a row, the columns that are shown. */
struct image {
    const struct schema *schema;
    const struct value *row;
    bool key_only;
    bool skips_nulls;
};

static bool shows(struct image image, size_t column)
{
    enum value_kind kind = image.row[column].kind;
    return kind != VALUE_ABSENT && !(image.skips_nulls && kind == VALUE_NULL) &&
           (!image.key_only || schema_in_key(image.schema, column));
}

static void add_lists(struct nest *map, const char *const titles[3], struct image image)
{
    const struct column *columns = image.schema->columns;
    size_t count = image.schema->column_count;
    struct nest list = writer_list(nest_field(map, titles[0]));
    for (size_t i = 0; i < count; i++)
        if (shows(image, i))
            writer_string(nest_item(&list), columns[i].name);
    nest_end(&list);

    list = writer_list(nest_field(map, titles[1]));
    for (size_t i = 0; i < count; i++)
        if (shows(image, i))
            write_type(nest_item(&list), &columns[i]);
    nest_end(&list);

    list = writer_list(nest_field(map, titles[2]));
    for (size_t i = 0; i < count; i++)
        if (shows(image, i))
            write_value(nest_item(&list), &columns[i], &image.row[i]);
    nest_end(&list);
}

/* Whether the old row is that of REPLICA IDENTITY FULL. A generated column tells nothing, as it may
 * have been computed from the key. Where tables have no replica identity, the key serves. */
static bool has_full_identity(const struct schema *schema, const struct value *before)
{
    for (size_t i = 0; before && i < schema->column_count; i++)
        if (schema->columns[i].verbatim && !schema->columns[i].generated &&
            before[i].kind != VALUE_ABSENT && !schema_in_key(schema, i))
            return true;
    return !schema->key_count;
}

static void add_table(struct nest *map, struct table_name name)
{
    writer_string(nest_field(map, "schema"), name.db);
    writer_string(nest_field(map, "table"), name.table);
}

static void write_change(struct writer *writer, const struct event *event, bool key_only)
{
    static const char *const kinds[] = {
        [EVENT_COPIED] = "insert",
        [EVENT_INSERT] = "insert",
        [EVENT_UPDATE] = "update",
        [EVENT_DELETE] = "delete",
    };
    const struct schema *schema = event->schema;
    struct nest map = writer_map(writer);
    writer_string(nest_field(&map, "kind"), kinds[event->op]);
    add_table(&map, schema->name);
    if (event->after)
        add_lists(&map, (const char *[]){"columnnames", "columntypes", "columnvalues"},
                  (struct image){schema, event->after, key_only, .skips_nulls = false});
    /* An update into an output's filter has no old row, and its key has not changed. */
    const struct value *old = event->op == EVENT_UPDATE && !event->before && schema->key_count
                                  ? event->after
                                  : event->before;
    if (old) {
        bool whole = !key_only && has_full_identity(schema, event->before);
        struct nest keys = writer_map(nest_field(&map, "oldkeys"));
        add_lists(&keys, (const char *[]){"keynames", "keytypes", "keyvalues"},
                  (struct image){schema, old, !whole, .skips_nulls = true});
        nest_end(&keys);
    }
    nest_end(&map);
}

static void add_transaction(struct nest *map, const struct event *event)
{
    uint32_t xid = provenance_xid(event->provenance);
    if (xid)
        writer_unsigned(nest_field(map, "xid"), xid);
    writer_string(nest_field(map, "nextlsn"), event->provenance->position);
    struct value time = value_int(event->committed_us ? event->committed_us : event->version);
    write_string(nest_field(map, "timestamp"), &(struct column){.type = TYPE_TIMESTAMP}, &time);
}

void wal2json_event(struct writer *writer, const struct event *event, bool key_only)
{
    if (event->op == EVENT_SCHEMA || event->op == EVENT_NOTICE)
        return;
    struct nest map = writer_map(writer);
    add_transaction(&map, event);
    struct nest changes = writer_list(nest_field(&map, "change"));
    if (event->op != EVENT_TRUNCATE)
        write_change(nest_item(&changes), event, key_only);
    nest_end(&changes);
    /* Format 1 has no such change, and its readers may refuse a kind that they do not know. */
    if (event->op == EVENT_TRUNCATE) {
        struct nest table = writer_map(nest_field(&map, "truncate"));
        add_table(&table, event->schema->name);
        nest_end(&table);
    }
    if (key_only)
        writer_bool(nest_field(&map, "oversize"), true);
    nest_end(&map);
}
