#include "format/writer.h"

#include <math.h>
#include <openssl/evp.h>
#include <unistr.h>

#include "base/double_text.h"
#include "base/text.h"
#include "model/pack.h"

#define PACKER(writer) (&(msgpack_packer){.data = &(writer)->out, .callback = pack_write})
#define REPLACEMENT "\xef\xbf\xbd"

enum {
    KEEP_BYTES = 1 << 16,
    KEEP_DOCUMENT_BYTES = 1 << 20,
    MAX_HEADER_BYTES = 5,
    BASE64_STEP_BYTES = 3 << 20, /* whole groups of three, and within OpenSSL's int */
};

void writer_clear(struct writer *writer)
{
    buffer_clear(&writer->out, KEEP_DOCUMENT_BYTES);
    arena_reset(&writer->arena);
}

void writer_free(struct writer *writer)
{
    buffer_free(&writer->out);
    buffer_free(&writer->scratch);
    arena_free(&writer->arena);
}

struct buffer *writer_scratch(struct writer *writer)
{
    buffer_clear(&writer->scratch, KEEP_BYTES);
    return &writer->scratch;
}

/* In MessagePack the bracket holds the place of the header. */
static struct nest begin(struct writer *writer, bool is_map)
{
    buffer_add_byte(&writer->out, is_map ? '{' : '[');
    return (struct nest){writer, is_map, .start = writer->out.size - 1};
}

struct nest writer_map(struct writer *writer)
{
    return begin(writer, true);
}

struct nest writer_list(struct writer *writer)
{
    return begin(writer, false);
}

void nest_end(struct nest *nest)
{
    struct buffer *out = &nest->writer->out;
    if (!nest->writer->packed) {
        buffer_add_byte(out, nest->is_map ? '}' : ']');
        return;
    }
    size_t end = out->size;
    (nest->is_map ? msgpack_pack_map : msgpack_pack_array)(PACKER(nest->writer), nest->count);
    uint8_t header[MAX_HEADER_BYTES];
    size_t size = out->size - end;
    memcpy(header, out->bytes + end, size);
    uint8_t *start = out->bytes + nest->start;
    if (size > 1)
        memmove(start + size, start + 1, end - nest->start - 1);
    memcpy(start, header, size);
    out->size--;
}

struct writer *nest_item(struct nest *list)
{
    if (list->count++ && !list->writer->packed)
        buffer_add_byte(&list->writer->out, ',');
    return list->writer;
}

struct writer *nest_field(struct nest *map, const char *name)
{
    struct writer *writer = nest_item(map);
    writer_string(writer, name);
    if (!writer->packed)
        buffer_add_byte(&writer->out, ':');
    return writer;
}

void writer_null(struct writer *writer)
{
    if (writer->packed)
        msgpack_pack_nil(PACKER(writer));
    else
        buffer_add_text(&writer->out, "null");
}

void writer_bool(struct writer *writer, bool truth)
{
    if (writer->packed)
        (truth ? msgpack_pack_true : msgpack_pack_false)(PACKER(writer));
    else
        buffer_add_text(&writer->out, truth ? "true" : "false");
}

void writer_unsigned(struct writer *writer, uint64_t number)
{
    if (writer->packed)
        msgpack_pack_uint64(PACKER(writer), number);
    else
        buffer_add_decimal(&writer->out, number);
}

void writer_int(struct writer *writer, int64_t number)
{
    if (number >= 0) {
        writer_unsigned(writer, (uint64_t)number);
    } else if (writer->packed) {
        msgpack_pack_int64(PACKER(writer), number);
    } else {
        buffer_add_byte(&writer->out, '-');
        buffer_add_decimal(&writer->out, 0 - (uint64_t)number);
    }
}

static void add_json_real(struct buffer *out, double number)
{
    if (!isfinite(number)) {
        buffer_printf(out, "\"%s\"", isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
        return;
    }
    size_t start = out->size;
    double_text_add(out, number);
    if (!strpbrk(buffer_text(out) + start, ".e"))
        buffer_add_text(out, ".0");
}

void writer_double(struct writer *writer, double number)
{
    if (writer->packed)
        msgpack_pack_double(PACKER(writer), number);
    else
        add_json_real(&writer->out, number);
}

void writer_float(struct writer *writer, float number)
{
    if (writer->packed)
        msgpack_pack_float(PACKER(writer), number);
    else
        add_json_real(&writer->out, double_text_widen(number));
}

/* How many leading bytes are ASCII that JSON need not escape. */
static size_t count_plain(const uint8_t *bytes, size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    size_t count = 0;
    for (uint64_t word; size - count >= sizeof word; count += sizeof word) {
        memcpy(&word, bytes + count, sizeof word);
        /* Of ASCII bytes, only one below what is taken from it gets its top bit set. */
        uint64_t tops = word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                        ((word ^ ones * '\\') - ones);
        if (tops & ones * 0x80)
            break;
    }
    while (count < size && bytes[count] >= ' ' && bytes[count] < 0x80 && bytes[count] != '"' &&
           bytes[count] != '\\')
        count++;
    return count;
}

static void add_escape(struct buffer *out, ucs4_t character)
{
    static const char letters[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    buffer_add_byte(out, '\\');
    if (character < sizeof letters && letters[character]) {
        buffer_add_byte(out, (uint8_t)letters[character]);
    } else {
        buffer_add_byte(out, 'u');
        buffer_add_hex(out, (uint8_t[]){(uint8_t)(character >> 8), (uint8_t)character}, 2);
    }
}

/* Beyond what JSON asks: what steers a terminal or, for some readers, ends a line, and the two
 * characters that XML, and so SQS, lacks. */
static bool needs_escape(ucs4_t character)
{
    return character < 0xa0 || character == 0x2028 || character == 0x2029 || character == 0xfffe ||
           character == 0xffff;
}

static void add_characters(struct buffer *out, struct span text, bool escape)
{
    for (size_t at = 0; at < text.size;) {
        size_t size = count_plain(text.bytes + at, text.size - at);
        buffer_add(out, text.bytes + at, size);
        at += size;
        if (at == text.size)
            break;
        ucs4_t character = 0;
        size = (size_t)u8_mbtouc(&character, text.bytes + at, text.size - at);
        if (character == 0xfffd)
            buffer_add_text(out, REPLACEMENT);
        else if (escape && needs_escape(character))
            add_escape(out, character);
        else
            buffer_add(out, text.bytes + at, size);
        at += size;
    }
}

static void add_packed_text(struct writer *writer, struct span text)
{
    struct buffer mended = {0};
    if (count_plain(text.bytes, text.size) < text.size && u8_check(text.bytes, text.size)) {
        add_characters(&mended, text, false);
        text = buffer_span(&mended);
    }
    msgpack_pack_str(PACKER(writer), text.size);
    buffer_add(&writer->out, text.bytes, text.size);
    buffer_free(&mended);
}

void writer_text(struct writer *writer, struct span text)
{
    if (writer->packed) {
        add_packed_text(writer, text);
        return;
    }
    buffer_add_byte(&writer->out, '"');
    add_characters(&writer->out, text, true);
    buffer_add_byte(&writer->out, '"');
}

void writer_string(struct writer *writer, const char *text)
{
    if (text)
        writer_text(writer, text_span(text));
    else
        writer_null(writer);
}

void writer_bytes(struct writer *writer, struct span bytes)
{
    struct buffer *out = &writer->out;
    if (writer->packed) {
        msgpack_pack_bin(PACKER(writer), bytes.size);
        buffer_add(out, bytes.bytes, bytes.size);
        return;
    }
    buffer_add_byte(out, '"');
    for (size_t at = 0; at < bytes.size; at += BASE64_STEP_BYTES) {
        size_t size = bytes.size - at < BASE64_STEP_BYTES ? bytes.size - at : BASE64_STEP_BYTES;
        EVP_EncodeBlock(buffer_extend(out, (size + 2) / 3 * 4 + 1), bytes.bytes + at, (int)size);
        out->size--; /* its NUL */
    }
    buffer_add_byte(out, '"');
}
