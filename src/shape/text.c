#include "shape/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "model/value_parse.h"
#include "shape/native_text.h"

#define DIGITS "0123456789"

static bool read_integer(enum type type, const char *text, struct value *out)
{
    bool is_signed = type != TYPE_UINT64 && type != TYPE_BIT;
    errno = 0;
    *out = value_int(is_signed ? strtoll(text, NULL, 10)
                               : (int64_t)strtoull(text, NULL, type == TYPE_BIT ? 2 : 10));
    return !errno &&
           text_is_made_of(text + (is_signed && *text == '-'), type == TYPE_BIT ? "01" : DIGITS);
}

/* With no zeros before it, and all of its scale. */
static bool read_decimal(const char *text, uint32_t scale, struct arena *arena, struct value *out)
{
    bool negative = *text == '-';
    const char *whole = text + negative;
    while (whole[0] == '0' && isdigit((unsigned char)whole[1]))
        whole++;
    size_t digits = strspn(whole, DIGITS);
    const char *fraction = whole + digits + (whole[digits] == '.');
    size_t given = strspn(fraction, DIGITS);
    if (!digits || fraction[given] || (given > scale && !text_is_made_of(fraction + scale, "0")))
        return false;
    char *number = arena_alloc(arena, digits + scale + 2);
    char *end = mempcpy(mempcpy(number, "-", negative), whole, digits);
    if (scale)
        *end++ = '.';
    memset(end, '0', scale);
    memcpy(end, fraction, given < scale ? given : scale);
    *out = value_bytes(number, (size_t)(end - number) + scale);
    return true;
}

static bool take_number(const char **text, size_t most_digits, unsigned *out)
{
    size_t digits = strspn(*text, DIGITS);
    *out = (unsigned)strtoul(*text, NULL, 10);
    *text += digits;
    return digits && digits <= most_digits;
}

static bool read_clock(const char *text, struct civil_time *time)
{
    if (!take_number(&text, 3, &time->hour) || !text_take(&text, ":") ||
        !take_number(&text, 2, &time->minute) || !text_take(&text, ":") ||
        !take_number(&text, 2, &time->second))
        return false;
    if (text_take(&text, "."))
        for (unsigned unit = 100000; unit && isdigit((unsigned char)*text); unit /= 10)
            time->microsecond += unit * (unsigned)(*text++ - '0');
    return !*text && time->minute < 60 && time->second < 60;
}

static bool read_time(const char *text, struct value *out)
{
    struct civil_time time = {0};
    bool negative = text_take(&text, "-");
    if (!read_clock(text, &time))
        return false;
    int64_t seconds = ((int64_t)time.hour * 60 + time.minute) * 60 + time.second;
    *out = value_int((seconds * 1000000 + time.microsecond) * (negative ? -1 : 1));
    return true;
}

static bool read_date(enum type type, const char *text, struct value *out)
{
    struct civil_time time = {0};
    if (!take_number(&text, 4, &time.year) || !text_take(&text, "-") ||
        !take_number(&text, 2, &time.month) || !text_take(&text, "-") ||
        !take_number(&text, 2, &time.day))
        return false;
    if (*text && (type == TYPE_DATE || !text_take(&text, " ") || !read_clock(text, &time)))
        return false;
    *out = value_from_civil(type, &time);
    return time.hour < 24;
}

static bool read_hex(const char *text, struct arena *arena, struct value *out)
{
    if (strncmp(text, "\\x", 2) != 0)
        return false;
    text += 2;
    size_t size = strspn(text, DIGITS "abcdefABCDEF") / 2;
    uint8_t *bytes = arena_alloc(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    *out = value_bytes(bytes, size);
    return !text[2 * size];
}

static bool read_vector(const char *text, struct arena *arena, struct value *out)
{
    uint32_t *floats = arena_new(arena, strlen(text) / 2 + 1, sizeof *floats);
    size_t count = 0;
    if (!text_take(&text, "{"))
        return false;
    while (*text != '}' && (!count || text_take(&text, ","))) {
        char *end = NULL;
        union {
            float real;
            uint32_t bits;
        } element = {strtof(text, &end)};
        if (end == text)
            return false;
        floats[count++] = htole32(element.bits);
        text = end;
    }
    *out = value_bytes(floats, count * sizeof *floats);
    return strcmp(text, "}") == 0;
}

static bool read_native(const struct column *column, const char *text, struct arena *arena,
                        struct value *out)
{
    text = native_text_spell(column, text, arena);
    if (text)
        *out = value_bytes(text, strlen(text));
    return text != NULL;
}

static bool read_boolean(const char *text, struct value *out)
{
    *out = value_int(strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0);
    return out->integer || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0;
}

/* But a decimal that a user has typed may lack some of its scale. */
static bool read_as_printed(const struct column *column, struct span text, struct arena *arena,
                            struct value *out)
{
    return column->verbatim && column->type != TYPE_NATIVE &&
           value_parse(column->type, text, arena, out) &&
           !(column->type == TYPE_DECIMAL && column->precision && value_is_finite_decimal(out));
}

bool text_to_value(const struct column *column, struct span text, struct arena *arena,
                   struct value *out)
{
    enum type type = column->type;
    if (!text.bytes || type == TYPE_TEXT || type == TYPE_JSON) {
        *out = text.bytes ? value_bytes(text.bytes, text.size) : (struct value){.kind = VALUE_NULL};
        return true;
    }
    if (read_as_printed(column, text, arena, out))
        return true;
    const char *own = arena_copy(arena, text.bytes, text.size);
    char *end = NULL;
    switch (type) {
    case TYPE_NATIVE:
        return read_native(column, own, arena, out);
    case TYPE_BOOLEAN:
        return read_boolean(own, out);
    case TYPE_DECIMAL:
        return read_decimal(own, column->scale, arena, out);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        *out = value_real(strtod(own, &end));
        if (type == TYPE_FLOAT)
            out->real = (double)(float)out->real;
        return text_is_made_of(own, DIGITS "+-.eE") && !*end;
    case TYPE_BYTES:
    case TYPE_GEOMETRY:
        return read_hex(own, arena, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return read_date(type, own, out) && (!column->verbatim || out->kind == VALUE_INT);
    case TYPE_TIME:
        return read_time(own, out);
    case TYPE_VECTOR:
        return read_vector(own, arena, out);
    default:
        return read_integer(type, own, out);
    }
}

struct span text_from_value(const struct column *column, struct value value, struct arena *arena)
{
    if (value.kind == VALUE_NULL)
        return (struct span){0};
    if (column->type == TYPE_BOOLEAN)
        return (struct span){(const uint8_t *)(value.integer ? "1" : "0"), 1};
    if (column->type != TYPE_BYTES)
        return (struct span){value.size ? value.bytes : (const uint8_t *)"", value.size};
    struct buffer hex = {0};
    buffer_add_text(&hex, "\\x");
    buffer_add_hex(&hex, value.bytes, value.size);
    struct span text = {arena_copy(arena, hex.bytes, hex.size), hex.size};
    buffer_free(&hex);
    return text;
}
