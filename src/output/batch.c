#include "output/batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/mem.h"

void batch_open(struct batch *batch, const struct output *output, const struct publisher_ops *ops,
                const char *stream)
{
    *batch = (struct batch){
        .output = output,
        .ops = ops,
        .formatter = formatter_new(output->format, stream),
        .messages = mem_new(ops->max_messages, sizeof *batch->messages),
        .sequences = mem_new(ops->max_messages, sizeof *batch->sequences),
    };
}

void batch_close(struct batch *batch)
{
    formatter_free(batch->formatter);
    arena_free(&batch->arena);
    buffer_free(&batch->scratch);
    free(batch->messages);
    free(batch->sequences);
}

void batch_clear(struct batch *batch)
{
    arena_reset(&batch->arena);
    batch->table = (struct table_name){0};
    batch->count = 0;
    batch->bytes = 0;
}

/* Of the key's values as the output shows them, so it reveals nothing that is masked, and does not
 * depend on the format or on a column's name. */
static uint64_t lane_of(const struct event *event, struct buffer *scratch)
{
    const struct schema *schema = event->schema;
    const struct value *row = event_row(event);
    scratch->size = 0;
    buffer_add(scratch, schema->name.db, strlen(schema->name.db) + 1);
    buffer_add(scratch, schema->name.table, strlen(schema->name.table) + 1);
    for (size_t i = 0; row && i < schema->key_count; i++) {
        const struct value *value = &row[schema->key[i]];
        if (value->kind == VALUE_BYTES) {
            buffer_add_le(scratch, value->size, 4);
            buffer_add(scratch, value->bytes, value->size);
        } else if (value->kind != VALUE_NULL && value->kind != VALUE_ABSENT) {
            buffer_add_le(scratch, (uint64_t)value->integer, 8);
        }
    }
    return XXH64(scratch->bytes, scratch->size, 0);
}

static size_t measure(const struct batch *batch, const struct message *message)
{
    if (batch->ops->measure)
        return batch->ops->measure(batch->output, message);
    return message->content.key.size + message->content.body.size;
}

static enum batch_outcome refuse(const struct batch *batch, const struct event *event, size_t size,
                                 struct error *err)
{
    const struct output *output = batch->output;
    error_set(err, ERROR_TABLE,
              "the event of %s.%s with version %" PRId64 " takes %zu bytes, and max_event_size is "
              "%" PRIu64,
              event->schema->name.db, event->schema->name.table, event->version, size,
              output->max_event_bytes);
    error_hint(
        err,
        "Raise max_event_size if the other side takes more%s; then reload or restart the agent.",
        output->oversize == OVERSIZE_HOLD
            ? ", exclude the large columns, or set oversize = \"key_only\""
            : "");
    return BATCH_OVERSIZE;
}

static struct span keep(struct batch *batch, struct span span)
{
    if (span.bytes)
        span.bytes = arena_copy(&batch->arena, span.bytes, span.size);
    return span;
}

enum batch_outcome batch_add(struct batch *batch, const struct event *event, struct error *err)
{
    if (batch->count == batch->ops->max_messages)
        return BATCH_FULL;
    char id[EVENT_ID_SIZE];
    event_id(event, id);
    struct message message = {
        .id = id,
        .table = event->schema->name,
        .op = event_op_names[event->op],
        .version = event->version,
        .committed_us = event->committed_us,
        .lane = lane_of(event, &batch->scratch),
        .whole_table = !event_row(event),
        .content = format_event(batch->formatter, event),
    };
    if (!message.content.body.bytes)
        return BATCH_TOOK;
    const struct output *output = batch->output;
    size_t size = measure(batch, &message);
    if (size > output->max_event_bytes && output->oversize == OVERSIZE_KEY_ONLY) {
        message.content = format_key_only(batch->formatter, event);
        size = measure(batch, &message);
    }
    if (size > output->max_event_bytes)
        return refuse(batch, event, size, err);
    if (batch->count && batch->bytes + size > batch->ops->max_bytes)
        return BATCH_FULL;

    if (!batch->table.db || !table_name_equal(batch->table, message.table))
        batch->table = table_name_copy(&batch->arena, message.table);
    message.table = batch->table;
    message.id = arena_strdup(&batch->arena, id);
    message.content.key = keep(batch, message.content.key);
    message.content.body = keep(batch, message.content.body);
    batch->messages[batch->count] = message;
    batch->sequences[batch->count++] = event->sequence;
    batch->bytes += size;
    return BATCH_TOOK;
}
