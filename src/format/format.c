#include "format/format.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/debezium.h"
#include "format/native.h"
#include "format/wal2json.h"

struct formatter {
    enum format format;
    const char *stream;
    struct writer key;
    struct writer body;
};

struct formatter *formatter_new(enum format format, const char *stream)
{
    struct formatter *formatter = mem_new(1, sizeof *formatter);
    formatter->format = format;
    formatter->stream = stream;
    formatter->key.packed = formatter->body.packed = !format_is_text(format);
    return formatter;
}

void formatter_free(struct formatter *formatter)
{
    if (!formatter)
        return;
    writer_free(&formatter->key);
    writer_free(&formatter->body);
    free(formatter);
}

static struct span written(const struct writer *writer)
{
    return writer->out.size ? buffer_span(&writer->out) : (struct span){0};
}

static struct formatted compose(struct formatter *formatter, const struct event *event,
                                bool key_only)
{
    struct writer *key = &formatter->key;
    struct writer *body = &formatter->body;
    writer_clear(key);
    writer_clear(body);

    bool is_debezium = formatter->format == FORMAT_DEBEZIUM;
    struct row_style style = {is_debezium ? debezium_cell : native_cell, key_only};
    const struct value *row = event->schema->key_count ? event_row(event) : NULL;
    if (row)
        row_write(key, event->schema, row, (struct row_style){style.cell, .key_only = true});
    if (is_debezium)
        debezium_event(body, event, formatter->stream, style);
    else if (formatter->format == FORMAT_WAL2JSON)
        wal2json_event(body, event, key_only);
    else
        native_event(body, event, written(key), style);
    return (struct formatted){
        .key = written(key),
        .body = written(body),
        .tombstone = is_debezium && row && event->op == EVENT_DELETE,
    };
}

struct formatted format_event(struct formatter *formatter, const struct event *event)
{
    return compose(formatter, event, false);
}

struct formatted format_key_only(struct formatter *formatter, const struct event *event)
{
    return compose(formatter, event, true);
}

bool format_is_text(enum format format)
{
    return format != FORMAT_MSGPACK;
}
