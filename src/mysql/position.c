/* The text form is "v1;SERVER;FILE;OFFSET;ANCHOR FILE;ANCHOR OFFSET;ANCHOR HASH", and then ";GTIDS"
 * if there is a set. The hash is in hex. In names, each byte but letters, digits and "-._" is
 * written as "%" and two hex digits. */
#include "mysql/position.h"

#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/text.h"

#define PREFIX "v1"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
    HASHED_END_BYTES = 4096,
};

static bool is_plain(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || c == '-' ||
           c == '.' || c == '_';
}

static void format_name(const char *name, struct buffer *out)
{
    buffer_add_byte(out, ';');
    while (true) {
        size_t size = 0;
        while (is_plain(name[size]))
            size++;
        buffer_add(out, name, size);
        name += size;
        if (!*name)
            return;
        buffer_add_byte(out, '%');
        buffer_add_hex(out, name++, 1);
    }
}

static void format_place(const char *file, uint64_t offset, struct buffer *out)
{
    format_name(file, out);
    buffer_add_byte(out, ';');
    buffer_add_decimal(out, offset);
}

void position_format(const struct position *position, struct buffer *out)
{
    buffer_add_text(out, PREFIX);
    format_name(position->server, out);
    format_place(position->file, position->offset, out);
    format_place(position->anchor.file, position->anchor.offset, out);
    buffer_add_byte(out, ';');
    XXH64_canonical_t hash;
    XXH64_canonicalFromHash(&hash, position->anchor.hash);
    buffer_add_hex(out, hash.digest, sizeof hash.digest);
    if (position->has_gtids) {
        buffer_add_byte(out, ';');
        gtid_set_format(&position->gtids, out);
    }
}

static bool take_separator(const char **text)
{
    if (**text != ';')
        return false;
    ++*text;
    return true;
}

static bool parse_name(const char **text, char *out, size_t capacity)
{
    if (!take_separator(text))
        return false;
    for (size_t size = 0; size < capacity; size++) {
        const char *next = *text;
        if (is_plain(*next)) {
            out[size] = *(*text)++;
        } else if (*next == '%' && strspn(next + 1, HEX_DIGITS) >= 2) {
            out[size] = (char)strtoul((char[]){next[1], next[2], 0}, NULL, 16);
            if (!out[size])
                return false;
            *text += 3;
        } else {
            out[size] = 0;
            return true;
        }
    }
    return false;
}

static bool parse_offset(const char **text, uint64_t *out)
{
    if (!take_separator(text))
        return false;
    size_t digits = strspn(*text, DIGITS);
    errno = 0;
    *out = strtoull(*text, NULL, 10);
    *text += digits;
    return digits > 0 && errno == 0;
}

static bool parse_hash(const char **text, uint64_t *out)
{
    if (!take_separator(text) || strspn(*text, HEX_DIGITS) != 2 * sizeof *out)
        return false;
    *out = strtoull(*text, NULL, 16);
    *text += 2 * sizeof *out;
    return true;
}

static bool parse_fields(const char *text, struct position *out, struct error *err)
{
    if (!parse_name(&text, out->server, sizeof out->server) ||
        !parse_name(&text, out->file, sizeof out->file) || !parse_offset(&text, &out->offset) ||
        !parse_name(&text, out->anchor.file, sizeof out->anchor.file) ||
        !parse_offset(&text, &out->anchor.offset) || !parse_hash(&text, &out->anchor.hash))
        return false;
    out->has_gtids = take_separator(&text);
    return out->has_gtids ? gtid_set_parse(&out->gtids, text, err) : !*text;
}

bool position_parse(const char *text, struct position *out, struct error *err)
{
    if (!text_starts_with(text, PREFIX ";")) {
        error_set(err, ERROR_DATA, "the stored position \"%.200s\" has an unknown format", text);
        return error_hint(err, "Use the version of tailrace, and the kind of source, that "
                               "wrote it.");
    }
    if (parse_fields(text + strlen(PREFIX), out, err))
        return true;
    position_free(out);
    return error_set(err, ERROR_DATA, "the stored position \"%.200s\" is damaged", text);
}

void position_copy(struct position *to, const struct position *from)
{
    struct gtid_set gtids = {0};
    gtid_set_add_all(&gtids, &from->gtids);
    gtid_set_free(&to->gtids);
    *to = *from;
    to->gtids = gtids;
}

void position_free(struct position *position)
{
    gtid_set_free(&position->gtids);
    *position = (struct position){0};
}

bool position_covers(const struct position *a, const struct position *b)
{
    bool by_gtids = a->has_gtids && b->has_gtids;
    bool by_place = a->file[0] && b->file[0] && strcmp(a->server, b->server) == 0;
    if (by_place && position_compare_places(a->file, a->offset, b->file, b->offset) < 0)
        return false;
    if (by_place && b->gtids.domains.count)
        return true;
    return by_gtids ? gtid_set_has_all(&a->gtids, &b->gtids) : by_place;
}

/* Names do not sort as text, since binlog.999999 is followed by binlog.1000000. */
static uint64_t file_number(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot ? strtoull(dot + 1, NULL, 10) : 0;
}

int position_compare_places(const char *file_a, uint64_t offset_a, const char *file_b,
                            uint64_t offset_b)
{
    if (strcmp(file_a, file_b) != 0) {
        uint64_t a = file_number(file_a);
        uint64_t b = file_number(file_b);
        if (a != b)
            return a < b ? -1 : 1;
    }
    return (offset_a > offset_b) - (offset_a < offset_b);
}

uint64_t position_hash_event(struct span event)
{
    size_t head = event.size < HASHED_END_BYTES ? event.size : HASHED_END_BYTES;
    size_t tail = event.size - head < HASHED_END_BYTES ? event.size - head : HASHED_END_BYTES;
    uint64_t hash = XXH64(event.bytes, head, event.size);
    return tail ? XXH64(event.bytes + event.size - tail, tail, hash) : hash;
}
