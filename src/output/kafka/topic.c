#include "output/kafka/topic.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/mem.h"
#include "base/text.h"

#define DEFAULT_PATTERN "{stream}.{db}.{table}"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    MAX_TOPIC_SIZE = 249,
    SUFFIX_SIZE = 9,
};

static const char *const placeholders[] = {"{stream}", "{db}", "{table}"};

/* Which one the text starts with, or -1. */
static int placeholder_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (text_starts_with(text, placeholders[i]))
            return (int)i;
    return -1;
}

bool topic_validate(const char *pattern, struct error *err)
{
    if (!pattern)
        return true;
    const char *next = pattern + strspn(pattern, PLAIN ".");
    for (int found = 0; (found = placeholder_at(next)) >= 0; next += strspn(next, PLAIN "."))
        next += strlen(placeholders[found]);
    if (!*next && strlen(pattern) <= MAX_TOPIC_SIZE && strspn(pattern, ".") < strlen(pattern))
        return true;
    error_set(err, ERROR_USAGE, "topic \"%s\" is not a name that Kafka takes", pattern);
    return error_hint(err,
                      "Use up to %d of A-Z a-z 0-9 . _ - and any of {stream}, {db} and {table}.",
                      MAX_TOPIC_SIZE);
}

static void add_suffix(struct buffer *out, uint32_t hash)
{
    buffer_printf(out, "-%08" PRIx32, hash);
}

/* A dot is replaced too, as it would move the border between a database and its table. */
static void add_part(struct buffer *out, const char *part)
{
    for (const char *next = part; *next; next++) {
        bool continues_character = ((uint8_t)*next & 0xc0) == 0x80;
        if (!continues_character)
            buffer_add_byte(out, strchr(PLAIN, *next) ? (uint8_t)*next : '_');
    }
    if (part[strspn(part, PLAIN)])
        add_suffix(out, XXH32(part, strlen(part), 0));
}

void topic_name(const char *pattern, const char *stream, struct table_name table,
                struct buffer *out)
{
    const char *const parts[] = {stream, table.db, table.table};
    out->size = 0;
    for (const char *next = pattern ? pattern : DEFAULT_PATTERN; *next;) {
        int found = placeholder_at(next);
        if (found < 0) {
            buffer_add_byte(out, (uint8_t)*next++);
        } else {
            add_part(out, parts[found]);
            next += strlen(placeholders[found]);
        }
    }
    if (out->size > MAX_TOPIC_SIZE) {
        uint32_t hash = XXH32(out->bytes, out->size, 0);
        out->size = MAX_TOPIC_SIZE - SUFFIX_SIZE;
        add_suffix(out, hash);
    }
}
