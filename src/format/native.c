#include "format/native.h"

#include <assert.h>

#include "format/times.h"
#include "model/record.h"

static const char *const type_names[] = {
    [TYPE_INT16] = "int16",         [TYPE_INT32] = "int32",     [TYPE_INT64] = "int64",
    [TYPE_UINT64] = "uint64",       [TYPE_DECIMAL] = "decimal", [TYPE_FLOAT] = "float",
    [TYPE_DOUBLE] = "double",       [TYPE_BIT] = "bit",         [TYPE_TEXT] = "text",
    [TYPE_BYTES] = "bytes",         [TYPE_DATE] = "date",       [TYPE_DATETIME] = "datetime",
    [TYPE_TIMESTAMP] = "timestamp", [TYPE_TIME] = "time",       [TYPE_JSON] = "json",
    [TYPE_GEOMETRY] = "geometry",   [TYPE_VECTOR] = "vector",   [TYPE_BOOLEAN] = "boolean",
    [TYPE_NATIVE] = "native",
};
static_assert(COUNT_OF(type_names) == TYPE_COUNT, "each type needs a name, and an encoding below");

static void write_integer(struct writer *writer, const struct column *column,
                          const struct value *value)
{
    switch (column->type) {
    case TYPE_UINT64:
    case TYPE_BIT:
        writer_unsigned(writer, (uint64_t)value->integer);
        break;
    case TYPE_BOOLEAN:
        writer_bool(writer, value->integer != 0);
        break;
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        times_write(writer, column->type, value, column->scale);
        break;
    default:
        writer_int(writer, value->integer);
    }
}

static void write_vector(struct writer *writer, struct span bytes)
{
    struct nest list = writer_list(writer);
    for (size_t at = 0; at + sizeof(float) <= bytes.size; at += sizeof(float))
        writer_float(nest_item(&list), cell_float(bytes.bytes + at));
    nest_end(&list);
}

/* By the value's kind first, so that one which does not fit its column is never misread. */
void native_value(struct writer *writer, const struct column *column, const struct value *value)
{
    if (value->kind == VALUE_NULL)
        writer_null(writer);
    else if (value->kind == VALUE_REAL && column->type == TYPE_FLOAT)
        writer_float(writer, (float)value->real);
    else if (value->kind == VALUE_REAL)
        writer_double(writer, value->real);
    else if (value->kind != VALUE_BYTES)
        write_integer(writer, column, value);
    else if (column->type == TYPE_VECTOR)
        write_vector(writer, value_span(value));
    else if (column->type == TYPE_BYTES || column->type == TYPE_GEOMETRY)
        writer_bytes(writer, value_span(value));
    else
        writer_text(writer, value_span(value));
}

void native_cell(struct nest *map, const char *name, const struct column *column,
                 const struct value *value)
{
    if (value->kind != VALUE_ABSENT)
        native_value(nest_field(map, name), column, value);
}

static void write_table(struct writer *writer, struct table_name name)
{
    struct buffer *text = writer_scratch(writer);
    buffer_add_text(text, name.db);
    buffer_add_byte(text, '.');
    buffer_add_text(text, name.table);
    writer_text(writer, buffer_span(text));
}

static void write_column(struct writer *writer, const struct event *event, size_t at,
                         struct row_style style)
{
    const struct column *column = &event->schema->columns[at];
    struct nest map = writer_map(writer);
    writer_string(nest_field(&map, "name"), column->name);
    writer_string(nest_field(&map, "type"), type_names[column->type]);
    writer_string(nest_field(&map, "source_type"), column->source_type);
    if (column->type == TYPE_NATIVE)
        writer_string(nest_field(&map, "native_type"), column->native_type);
    writer_bool(nest_field(&map, "nullable"), column->nullable);
    if (column->precision)
        writer_unsigned(nest_field(&map, "precision"), column->precision);
    if (column->scale)
        writer_unsigned(nest_field(&map, "scale"), column->scale);
    if (column->length)
        writer_unsigned(nest_field(&map, "length"), column->length);
    writer_string(nest_field(&map, "former_name"), event->origins ? event->former_names[at] : NULL);
    if (event->origins && event->origins[at] != ORIGIN_NONE)
        writer_unsigned(nest_field(&map, "former_index"), event->origins[at]);
    else if (event->origins && event->after && !style.key_only)
        style.cell(&map, "fill", column, &event->after[at]);
    nest_end(&map);
}

static void add_definition(struct nest *map, const struct event *event, struct row_style style)
{
    const struct schema *schema = event->schema;
    if (event->former.db && event->former.table && !table_name_equal(event->former, schema->name))
        write_table(nest_field(map, "former_table"), event->former);
    else
        writer_null(nest_field(map, "former_table"));

    struct nest list = writer_list(nest_field(map, "columns"));
    for (size_t i = 0; i < schema->column_count; i++)
        write_column(nest_item(&list), event, i, style);
    nest_end(&list);

    list = writer_list(nest_field(map, "key_columns"));
    for (size_t i = 0; i < schema->key_count; i++)
        writer_string(nest_item(&list), schema->columns[schema->key[i]].name);
    nest_end(&list);
}

void native_event(struct writer *writer, const struct event *event, struct span key,
                  struct row_style style)
{
    struct nest map = writer_map(writer);
    writer_string(nest_field(&map, "op"), event_op_names[event->op]);
    write_table(nest_field(&map, "table"), event->schema->name);
    writer_int(nest_field(&map, "version"), event->version);
    writer_string(nest_field(&map, "position"), event->provenance->position);

    struct value committed = value_int(event->committed_us);
    if (event->committed_us)
        times_write(nest_field(&map, "committed_at"), TYPE_TIMESTAMP, &committed,
                    CALENDAR_MAX_SCALE);
    else
        writer_null(nest_field(&map, "committed_at"));
    if (key.size)
        buffer_add(&nest_field(&map, "key")->out, key.bytes, key.size);
    else
        writer_null(nest_field(&map, "key"));

    bool is_schema = event->op == EVENT_SCHEMA;
    row_write(nest_field(&map, "before"), event->schema, is_schema ? NULL : event->before, style);
    row_write(nest_field(&map, "after"), event->schema, is_schema ? NULL : event->after, style);

    char id[EVENT_ID_SIZE];
    event_id(event, id);
    writer_string(nest_field(&map, "id"), id);
    writer_int(nest_field(&map, "transaction"), event->transaction);
    writer_bool(nest_field(&map, "deleted"), event->op == EVENT_DELETE);
    if (event->derived)
        writer_bool(nest_field(&map, "derived"), true);
    if (style.key_only)
        writer_bool(nest_field(&map, "oversize"), true);
    if (is_schema)
        add_definition(&map, event, style);
    if (event->op == EVENT_NOTICE) {
        writer_string(nest_field(&map, "notice"), event_notice_names[event->notice]);
        writer_string(nest_field(&map, "text"), event->text);
    }
    nest_end(&map);
}
