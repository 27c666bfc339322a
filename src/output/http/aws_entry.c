#include "output/http/aws_entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "output/http/base64.h"

/* U+FFFE and U+FFFF are all that JSON allows unescaped and XML does not. */
static bool is_noncharacter(const uint8_t *bytes, size_t left)
{
    return left >= 3 && bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] >= 0xbe;
}

/* In JSON they can only be inside a string, where an escape means the same. */
static void add_json(struct buffer *out, struct span json)
{
    size_t copied = 0;
    for (size_t i = 0; i < json.size; i++) {
        if (!is_noncharacter(json.bytes + i, json.size - i))
            continue;
        buffer_add(out, json.bytes + copied, i - copied);
        buffer_add_text(out, json.bytes[i + 2] == 0xbe ? "\\ufffe" : "\\uffff");
        copied = i + 3;
    }
    buffer_add(out, json.bytes + copied, json.size - copied);
}

static void add_name(struct buffer *out, const char *name)
{
    const uint8_t *bytes = (const uint8_t *)name;
    for (size_t i = 0, size = strlen(name); i < size; i++) {
        bool noncharacter = is_noncharacter(bytes + i, size - i);
        if (noncharacter || bytes[i] < ' ')
            buffer_add_text(out, "\uFFFD");
        else
            buffer_add_byte(out, bytes[i]);
        i += noncharacter ? 2 : 0;
    }
}

void aws_entry_fill(struct aws_entry *entry, const struct output *output,
                    const struct message *message)
{
    entry->body.size = 0;
    if (format_is_text(output->format))
        add_json(&entry->body, message->content.body);
    else
        base64_encode(&entry->body, message->content.body);

    entry->table.size = 0;
    add_name(&entry->table, message->table.db);
    buffer_add_byte(&entry->table, '.');
    add_name(&entry->table, message->table.table);
    entry->attributes[0] = (struct property){"table", buffer_text(&entry->table)};
    entry->attributes[1] = (struct property){"op", message->op};
    entry->attributes[2] = (struct property){"id", message->id};
    entry->attributes[3] = (struct property){"format", format_names[output->format]};

    entry->deduplication_id = strstr(output->arn.resource, ".fifo") ? message->id : NULL;
    snprintf(entry->group_id, sizeof entry->group_id, "%016" PRIx64, message->lane);
}

void aws_entry_free(struct aws_entry *entry)
{
    buffer_free(&entry->body);
    buffer_free(&entry->table);
}

size_t aws_entry_size(const struct aws_entry *entry)
{
    size_t size = entry->body.size;
    for (size_t i = 0; i < AWS_ATTRIBUTE_COUNT; i++)
        size += strlen(entry->attributes[i].name) + strlen("String") +
                strlen(entry->attributes[i].value);
    return size;
}

size_t aws_measure(const struct output *output, const struct message *message)
{
    struct aws_entry entry = {0};
    aws_entry_fill(&entry, output, message);
    size_t size = aws_entry_size(&entry);
    aws_entry_free(&entry);
    return size;
}
