/* A page holds the characters that differ only in their last byte, and is asked for when one of
 * them is first met. No charset needs more than 220 pages of 1.3 kB, except GB18030, whose
 * four-byte characters below U+10000 take 3,942 more. */
#include "mysql/binlog/charset.h"

#include <iconv.h>
#include <stdlib.h>

#include "base/mem.h"
#include "mysql/binlog/multibyte.h"

enum method {
    METHOD_PAGES,
    METHOD_SWEDISH, /* pages for all bytes, since it puts letters on ASCII's punctuation */
    METHOD_ASCII,
    METHOD_UNCHANGED,
    METHOD_ICONV,
};

struct definition {
    const char *name;
    uint8_t max_bytes;
    enum method method;
    enum multibyte multibyte;
    uint8_t unit_bytes; /* for METHOD_ICONV, as are the rest */
    bool little_endian;
    const char *iconv_name;
};

#define SINGLE(text)                   \
    {                                  \
        .name = (text), .max_bytes = 1 \
    }
#define MULTI(text, bytes, encoding)                                  \
    {                                                                 \
        .name = (text), .max_bytes = (bytes), .multibyte = (encoding) \
    }

static const struct definition definitions[] = {
    {.name = "utf8mb4", .max_bytes = 4, .method = METHOD_UNCHANGED},
    {.name = "utf8mb3", .max_bytes = 3, .method = METHOD_UNCHANGED},
    {.name = "binary", .max_bytes = 1, .method = METHOD_UNCHANGED},
    {.name = "ascii", .max_bytes = 1, .method = METHOD_ASCII},
    {.name = "swe7", .max_bytes = 1, .method = METHOD_SWEDISH},
    {"ucs2", 2, METHOD_ICONV, MULTIBYTE_NONE, 2, false, "UCS-2BE"},
    {"utf16", 4, METHOD_ICONV, MULTIBYTE_NONE, 2, false, "UTF-16BE"},
    {"utf16le", 4, METHOD_ICONV, MULTIBYTE_NONE, 2, true, "UTF-16LE"},
    {"utf32", 4, METHOD_ICONV, MULTIBYTE_NONE, 4, false, "UTF-32BE"},
    MULTI("big5", 2, MULTIBYTE_BIG5),
    MULTI("cp932", 2, MULTIBYTE_SHIFT_JIS),
    MULTI("eucjpms", 3, MULTIBYTE_EUC_JP),
    MULTI("euckr", 2, MULTIBYTE_EUC_KR),
    MULTI("gb18030", 4, MULTIBYTE_GB18030),
    MULTI("gb2312", 2, MULTIBYTE_GB2312),
    MULTI("gbk", 2, MULTIBYTE_GBK),
    MULTI("sjis", 2, MULTIBYTE_SHIFT_JIS),
    MULTI("ujis", 3, MULTIBYTE_EUC_JP),
    /* clang-format off */
    SINGLE("armscii8"), SINGLE("cp1250"), SINGLE("cp1251"), SINGLE("cp1256"), SINGLE("cp1257"),
    SINGLE("cp850"), SINGLE("cp852"), SINGLE("cp866"), SINGLE("dec8"), SINGLE("geostd8"),
    SINGLE("greek"), SINGLE("hebrew"), SINGLE("hp8"), SINGLE("keybcs2"), SINGLE("koi8r"),
    SINGLE("koi8u"), SINGLE("latin1"), SINGLE("latin2"), SINGLE("latin5"), SINGLE("latin7"),
    SINGLE("macce"), SINGLE("macroman"), SINGLE("tis620"),
    /* clang-format on */
};

enum {
    /* GB18030's four-byte characters, numbered in order. */
    GB18030_LOW_COUNT = 39420,   /* those below U+10000 */
    GB18030_HIGH_FIRST = 189000, /* U+10000, which all the others follow */
    GB18030_HIGH_COUNT = 0x100000,

    /* The page of single bytes is number 0, and a two-byte character's is its first byte. */
    THREE_BYTE_PAGES = 256,
    FOUR_BYTE_PAGES = 512,
    PAGE_COUNT = FOUR_BYTE_PAGES + GB18030_LOW_COUNT / 10,

    UTF8_MAX_BYTES = 4,
    KEPT_SCRATCH_BYTES = 256 * 1024,
};

struct character {
    uint8_t utf8[UTF8_MAX_BYTES];
    uint8_t size; /* 0 if the server gave no character */
};

struct charset {
    const struct definition *definition;
    struct charsets *owner;
    struct character **pages; /* PAGE_COUNT, once one is needed */
    bool iconv_is_open;
    iconv_t iconv;
};

struct charsets {
    charset_lookup *lookup;
    void *context;
    struct arena pages;
    struct buffer scratch;
    struct charset all[COUNT_OF(definitions)];
};

struct charsets *charsets_new(charset_lookup *lookup, void *context)
{
    struct charsets *charsets = mem_new(1, sizeof *charsets);
    charsets->lookup = lookup;
    charsets->context = context;
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        charsets->all[i] = (struct charset){.definition = &definitions[i], .owner = charsets};
    return charsets;
}

void charsets_free(struct charsets *charsets)
{
    if (!charsets)
        return;
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (charsets->all[i].iconv_is_open)
            iconv_close(charsets->all[i].iconv);
    arena_free(&charsets->pages);
    buffer_free(&charsets->scratch);
    free(charsets);
}

struct charset *charsets_find(struct charsets *charsets, const char *name)
{
    if (strcmp(name, "utf8") == 0)
        name = "utf8mb3";
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (strcmp(name, definitions[i].name) == 0)
            return &charsets->all[i];
    return NULL;
}

const char *charset_name(const struct charset *charset)
{
    return charset->definition->name;
}

unsigned charset_max_bytes(const struct charset *charset)
{
    return charset->definition->max_bytes;
}

struct span charset_trim(const struct charset *charset, struct span text)
{
    const struct definition *definition = charset->definition;
    size_t size = definition->unit_bytes;
    if (!size) {
        while (text.size && text.bytes[text.size - 1] == ' ')
            text.size--;
        return text;
    }
    uint8_t space[4] = {0};
    space[definition->little_endian ? 0 : size - 1] = ' ';
    while (text.size >= size && memcmp(text.bytes + text.size - size, space, size) == 0)
        text.size -= size;
    return text;
}

static bool is_ascii(struct span text)
{
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word = 0; text.size - i >= sizeof word; i += sizeof word) {
        memcpy(&word, text.bytes + i, sizeof word);
        seen |= word;
    }
    for (; i < text.size; i++)
        seen |= text.bytes[i];
    return !(seen & UINT64_C(0x8080808080808080));
}

/* For U+0800 and above. */
static void add_code_point(struct buffer *out, uint32_t point)
{
    unsigned trailing = point < 0x10000 ? 2 : 3;
    buffer_add_byte(out, (uint8_t)((trailing == 2 ? 0xe0 : 0xf0) | point >> (6 * trailing)));
    while (trailing-- > 0)
        buffer_add_byte(out, (uint8_t)(0x80 | (point >> (6 * trailing) & 0x3f)));
}

static bool fetch_page(struct charset *charset, struct span prefix, struct character **out,
                       struct error *err)
{
    struct charsets *owner = charset->owner;
    struct arena answer = {0};
    struct span characters[256] = {0};
    bool ok =
        owner->lookup(owner->context, charset_name(charset), prefix, &answer, characters, err);
    if (ok) {
        struct character *page = arena_new(&owner->pages, COUNT_OF(characters), sizeof *page);
        for (size_t i = 0; i < COUNT_OF(characters); i++) {
            if (characters[i].size == 0 || characters[i].size > UTF8_MAX_BYTES)
                continue;
            page[i].size = (uint8_t)characters[i].size;
            memcpy(page[i].utf8, characters[i].bytes, characters[i].size);
        }
        *out = page;
    }
    arena_free(&answer);
    return ok;
}

static bool add_from_page(struct charset *charset, size_t number, struct span bytes,
                          struct buffer *out, struct error *err)
{
    if (!charset->pages)
        charset->pages = arena_new(&charset->owner->pages, PAGE_COUNT, sizeof(struct character *));
    struct character **page = &charset->pages[number];
    if (!*page && !fetch_page(charset, (struct span){bytes.bytes, bytes.size - 1}, page, err))
        return false;
    const struct character *character = &(*page)[bytes.bytes[bytes.size - 1]];
    if (character->size == 0)
        return error_set(err, ERROR_STALE, "the server cannot convert one of %s's characters",
                         charset_name(charset));
    memcpy(buffer_extend(out, UTF8_MAX_BYTES), character->utf8, UTF8_MAX_BYTES);
    out->size -= (size_t)(UTF8_MAX_BYTES - character->size);
    return true;
}

static bool add_character(struct charset *charset, struct span bytes, struct buffer *out,
                          struct error *err)
{
    const uint8_t *b = bytes.bytes;
    if (bytes.size == 1)
        return add_from_page(charset, 0, bytes, out, err);
    if (bytes.size == 2)
        return add_from_page(charset, b[0], bytes, out, err);
    if (bytes.size == 3)
        return add_from_page(charset, THREE_BYTE_PAGES + (size_t)b[1], bytes, out, err);

    uint32_t number =
        (uint32_t)((((b[0] - 0x81) * 10 + b[1] - '0') * 126 + b[2] - 0x81) * 10 + b[3] - '0');
    if (number < GB18030_LOW_COUNT)
        return add_from_page(charset, FOUR_BYTE_PAGES + number / 10, bytes, out, err);
    if (number >= GB18030_HIGH_FIRST && number - GB18030_HIGH_FIRST < GB18030_HIGH_COUNT)
        add_code_point(out, 0x10000 + number - GB18030_HIGH_FIRST);
    else
        buffer_add_byte(out, '?');
    return true;
}

static bool convert_by_pages(struct charset *charset, struct cursor in, struct buffer *out,
                             struct error *err)
{
    const struct definition *definition = charset->definition;
    for (;;) {
        size_t size = multibyte_size(definition->multibyte, in);
        const uint8_t *bytes = NULL;
        if (!cursor_take(&in, size ? size : 1, &bytes))
            return true;
        if (bytes[0] < 0x80 && definition->method != METHOD_SWEDISH)
            buffer_add_byte(out, bytes[0]);
        else if (size == 0 || definition->method == METHOD_ASCII)
            buffer_add_byte(out, '?');
        else if (!add_character(charset, (struct span){bytes, size}, out, err))
            return false;
    }
}

/* Takes the unit that iconv refused. ucs2 and utf32 columns can hold surrogates, and the server
 * converts them as if they were characters. False at the end of the text. */
static bool convert_refused(const struct definition *definition, struct cursor *in,
                            struct buffer *out)
{
    uint64_t unit = 0;
    if (!cursor_be(in, definition->unit_bytes, &unit))
        return false;
    if (definition->unit_bytes == definition->max_bytes && unit >= 0xd800 && unit <= 0xdfff)
        add_code_point(out, (uint32_t)unit);
    else
        buffer_add_byte(out, '?');
    return true;
}

static bool convert_by_iconv(struct charset *charset, struct cursor in, struct buffer *out,
                             struct error *err)
{
    const struct definition *definition = charset->definition;
    if (!charset->iconv_is_open) {
        charset->iconv = iconv_open("UTF-8", definition->iconv_name);
        if ((intptr_t)charset->iconv == -1) {
            error_set(err, ERROR_SETUP, "iconv cannot convert from %s", definition->iconv_name);
            return error_hint(err, "Install the C library's charset modules (gconv).");
        }
        charset->iconv_is_open = true;
    }
    do {
        /* Two bytes give at most three, so it stops only at the end or at a unit it refuses. */
        size_t room = in.left + in.left / 2;
        char *to = (char *)buffer_extend(out, room);
        char *from = (char *)in.next;
        (void)iconv(charset->iconv, &from, &in.left, &to, &room);
        in.next = (const uint8_t *)from;
        out->size -= room;
    } while (convert_refused(definition, &in, out));
    return true;
}

bool charset_to_utf8(struct charset *charset, struct span in, struct arena *arena, struct span *out,
                     struct error *err)
{
    enum method method = charset->definition->method;
    if (method == METHOD_UNCHANGED || in.size == 0 ||
        ((method == METHOD_PAGES || method == METHOD_ASCII) && is_ascii(in))) {
        *out = in;
        return true;
    }
    struct buffer *scratch = &charset->owner->scratch;
    struct cursor text = {in.bytes, in.size};
    bool ok = method == METHOD_ICONV ? convert_by_iconv(charset, text, scratch, err)
                                     : convert_by_pages(charset, text, scratch, err);
    if (ok)
        *out = (struct span){arena_copy(arena, scratch->bytes, scratch->size), scratch->size};
    buffer_clear(scratch, KEPT_SCRATCH_BYTES);
    return ok;
}
