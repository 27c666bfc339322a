#include <stdlib.h>

#include "base/mem.h"
#include "journal/entry.h"
#include "journal/frame.h"

void entry_reader_free(struct entry_reader *reader)
{
    for (size_t i = 0; i < reader->schema_count; i++)
        schema_release(reader->schemas[i]);
    free((void *)reader->schemas);
    msgpack_zone_free(reader->zone);
    arena_free(&reader->arena);
    arena_free(&reader->texts);
    *reader = (struct entry_reader){0};
}

static void read_schema(struct entry_reader *reader, struct fields *fields)
{
    struct schema *schema = fields_schema(fields);
    if (!schema) {
        *fields->ok = false;
        return;
    }
    reader->schemas = (struct schema **)mem_resize((void *)reader->schemas,
                                                   reader->schema_count + 1, sizeof(void *));
    reader->schemas[reader->schema_count++] = schema;
}

static void read_transaction(struct entry_reader *reader, struct fields *fields)
{
    struct provenance *from = &reader->provenance;
    arena_reset(&reader->texts);
    reader->version = (int64_t)fields_unsigned(fields, INT64_MAX);
    reader->transaction = fields_signed(fields);
    reader->committed_us = fields_signed(fields);
    from->system = fields_text(fields, &reader->texts);
    from->position = fields_text(fields, &reader->texts);
    from->transaction = fields_optional_text(fields, &reader->texts);
    if (!from->transaction)
        from->transaction = from->position;
    from->file = fields_text(fields, &reader->texts);
    from->offset = fields_unsigned(fields, UINT64_MAX);
    from->server_id = fields_unsigned(fields, UINT64_MAX);
}

/* Those who read a value trust its column's type to say how it is held. */
static bool fits(enum type type, enum value_kind kind)
{
    if (kind == VALUE_NULL || kind == VALUE_ABSENT)
        return true;
    switch (type) {
    case TYPE_DECIMAL:
    case TYPE_TEXT:
    case TYPE_BYTES:
    case TYPE_JSON:
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
    case TYPE_NATIVE:
        return kind == VALUE_BYTES;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return kind == VALUE_REAL;
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return kind == VALUE_INT || kind == VALUE_BAD_DATE;
    default:
        return kind == VALUE_INT;
    }
}

static const struct value *read_row(struct entry_reader *reader, struct fields *fields)
{
    const struct schema *schema = reader->event.schema;
    struct fields row = fields_array(fields);
    if (row.left != schema->column_count) {
        *fields->ok = false;
        return NULL;
    }
    const struct value *values = fields_row(row, &reader->arena);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!fits(schema->columns[i].type, values[i].kind))
            *fields->ok = false;
    return values;
}

static const struct value *read_optional_row(struct entry_reader *reader, struct fields *fields)
{
    if (fields->left && fields->next->type != MSGPACK_OBJECT_NIL)
        return read_row(reader, fields);
    fields_any(fields);
    return NULL;
}

static void read_news(struct entry_reader *reader, struct fields *fields)
{
    struct event *event = &reader->event;
    event->before = read_optional_row(reader, fields);
    event->after = read_optional_row(reader, fields);
    event->notice = (enum event_notice)fields_unsigned(fields, NOTICE_COUNT - 1);
    event->text = fields_optional_text(fields, &reader->arena);
    event->former.db = fields_optional_text(fields, &reader->arena);
    event->former.table = fields_optional_text(fields, &reader->arena);
    struct fields list = fields_array(fields);
    size_t count = list.left;
    if (!event->former.db != !event->former.table ||
        (count && count != event->schema->column_count))
        *fields->ok = false;
    size_t *origins = count ? arena_new(&reader->arena, count, sizeof *origins) : NULL;
    for (size_t i = 0; i < count; i++)
        origins[i] = fields_unsigned(&list, SCHEMA_MAX_COLUMNS) - 1;
    event->origins = origins;

    list = fields_array(fields);
    if (list.left != count)
        *fields->ok = false;
    const char **names = (const char **)arena_new(&reader->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = fields_optional_text(&list, &reader->arena);
    event->former_names = names;
}

static void read_event(struct entry_reader *reader, enum event_op op, struct fields *fields,
                       struct entry *out)
{
    static const struct provenance unknown = {"", "", "", "", 0, 0};
    out->schema = fields_unsigned(fields, UINT32_MAX);
    out->step = fields_unsigned(fields, (uint64_t)(INT64_MAX - reader->version));
    if (out->schema >= reader->schema_count) {
        *fields->ok = false;
        return;
    }
    struct event *event = out->event = &reader->event;
    *event = (struct event){
        .op = op,
        .version = reader->version + (int64_t)out->step,
        .transaction = reader->transaction,
        .committed_us = reader->committed_us,
        .provenance = reader->provenance.system ? &reader->provenance : &unknown,
        .schema = reader->schemas[out->schema],
        .derived = fields_unsigned(fields, 1),
    };
    if (op == EVENT_UPDATE || op == EVENT_DELETE)
        event->before = read_row(reader, fields);
    if (op < EVENT_DELETE)
        event->after = read_row(reader, fields);
    if (op > EVENT_DELETE)
        read_news(reader, fields);
}

bool entry_read(struct entry_reader *reader, struct cursor *in, struct entry *out)
{
    *out = (struct entry){0};
    size_t padding = 0;
    while (padding < in->left && in->next[padding] == FRAME_PADDING)
        padding++;
    if (padding)
        return cursor_skip(in, padding);

    if (!reader->zone)
        reader->zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    msgpack_zone_clear(reader->zone);
    arena_reset(&reader->arena);
    bool ok = false;
    struct fields fields = fields_open(in, reader->zone, &ok);
    uint64_t kind = fields_unsigned(&fields, ENTRY_TRANSACTION);
    out->is_numbered = kind <= ENTRY_ERASED;
    if (kind < EVENT_OP_COUNT)
        read_event(reader, (enum event_op)kind, &fields, out);
    else if (kind == ENTRY_SCHEMA)
        read_schema(reader, &fields);
    else if (kind == ENTRY_TRANSACTION)
        read_transaction(reader, &fields);
    else if (kind != ENTRY_ERASED)
        return false;
    return ok;
}
