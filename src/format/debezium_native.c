/* PostgreSQL's own types and its arrays, from their text into what Debezium makes of them. A value
 * that has no such form stays text, so that none is lost. */
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "format/debezium_values.h"
#include "format/times.h"
#include "model/calendar.h"
#include "model/native.h"
#include "model/oid.h"
#include "model/value_parse.h"

#define MONTH_US (CALENDAR_DAY_US * 36525 / 1200)

enum {
    MAX_DIMENSIONS = 6,
};

/* A column's type, or its elements'. */
struct scalar {
    const struct native *native;
    uint32_t modifier; /* the first number in brackets; UINT32_MAX if there is none */
    uint32_t scale;    /* the second */
};

static struct scalar scalar_of(const struct column *column)
{
    struct scalar scalar = {native_find(column->native_type), UINT32_MAX, 0};
    char *rest = scalar.native ? strchr(column->native_type, '(') : NULL;
    if (rest)
        scalar.modifier = (uint32_t)strtoul(rest + 1, &rest, 10);
    if (rest && *rest == ',')
        scalar.scale = (uint32_t)strtoul(rest + 1, NULL, 10);
    return scalar;
}

/* Adds `unit` times the digits that come next. False if there are none, or it overflows. */
static bool add_units(const char **text, int64_t unit, int64_t *sum)
{
    size_t count = strspn(*text, "0123456789");
    int64_t part = 0;
    bool ok =
        count && count <= 18 && !__builtin_mul_overflow(strtoll(*text, NULL, 10), unit, &part);
    *text += count;
    return ok && !__builtin_add_overflow(*sum, part, sum);
}

static int64_t take_sign(const char **text)
{
    if (text_take(text, "-"))
        return -1;
    text_take(text, "+");
    return 1;
}

/* Adds "[-]H[:MM[:SS[.ffffff]]]". */
static bool add_clock(const char **text, int64_t *sum_us)
{
    int64_t second = take_sign(text) * CALENDAR_SECOND_US;
    if (!add_units(text, 3600 * second, sum_us) ||
        (text_take(text, ":") && !add_units(text, 60 * second, sum_us)) ||
        (text_take(text, ":") && !add_units(text, second, sum_us)))
        return false;
    if (!text_take(text, "."))
        return true;
    for (size_t digits = strspn(*text, "0123456789"); digits; digits--)
        second /= 10;
    return add_units(text, second, sum_us);
}

/* "1 year -2 mons +3 days 04:05:06" */
static bool write_interval(struct writer *writer, const char *text)
{
    int64_t sum_us = 0;
    for (const char *space; (space = strchr(text, ' '));) {
        int64_t unit = space[1] == 'y'   ? 12 * MONTH_US
                       : space[1] == 'm' ? MONTH_US
                                         : CALENDAR_DAY_US;
        unit *= take_sign(&text);
        if (!add_units(&text, unit, &sum_us) || !text_take(&text, " "))
            return false;
        text += strcspn(text, " ");
        text_take(&text, " ");
    }
    if (*text && (!add_clock(&text, &sum_us) || *text))
        return false;
    writer_int(writer, sum_us);
    return true;
}

static bool write_time(struct writer *writer, const char *text, uint32_t scale)
{
    int64_t time_us = 0;
    if (!add_clock(&text, &time_us) || *text)
        return false;
    writer_int(writer, scale <= DEBEZIUM_MILLISECOND_SCALE ? time_us / 1000 : time_us);
    return true;
}

static bool write_zoned_time(struct writer *writer, const char *text)
{
    int64_t time_us = 0;
    int64_t zone_us = 0;
    if (!add_clock(&text, &time_us) || !add_clock(&text, &zone_us) || *text)
        return false;
    time_us = time_us % CALENDAR_DAY_US - zone_us % CALENDAR_DAY_US + 2 * CALENDAR_DAY_US;
    struct buffer *utc = writer_scratch(writer);
    calendar_add_clock(utc, (uint64_t)(time_us % CALENDAR_DAY_US), 0);
    buffer_add_byte(utc, 'Z');
    writer_text(writer, buffer_span(utc));
    return true;
}

/* As one number, with its lowest byte first and no zeros above its highest. */
static void write_bits(struct writer *writer, struct span text, uint32_t declared)
{
    if (declared == 1 && text.size == 1) {
        writer_bool(writer, text.bytes[0] == '1');
        return;
    }
    struct buffer *bytes = writer_scratch(writer);
    for (size_t i = 0; i < text.size; i++) {
        if (i % 8 == 0)
            buffer_add_byte(bytes, 0);
        bytes->bytes[i / 8] |= (uint8_t)((text.bytes[text.size - 1 - i] == '1') << i % 8);
    }
    while (bytes->size && !bytes->bytes[bytes->size - 1])
        bytes->size--;
    writer_bytes(writer, buffer_span(bytes));
}

static bool write_point(struct writer *writer, const char *text)
{
    struct {
        double x, y;
    } point = {0};
    char *end = NULL;
    if (!text_take(&text, "("))
        return false;
    point.x = strtod(text, &end);
    if (*end != ',')
        return false;
    point.y = strtod(end + 1, &end);
    uint64_t bits[2];
    memcpy(bits, &point, sizeof bits);
    struct buffer wkb = {0};
    buffer_add_byte(&wkb, 1); /* little-endian */
    buffer_add_le(&wkb, DEBEZIUM_WKB_POINT, 4);
    buffer_add_le(&wkb, bits[0], 8);
    buffer_add_le(&wkb, bits[1], 8);
    debezium_geometry(writer, buffer_span(&wkb), true);
    buffer_free(&wkb);
    return true;
}

/* Of a type that the model has. */
static bool write_parsed(struct writer *writer, enum type type, struct scalar scalar,
                         struct span text)
{
    struct column column = {.type = type, .verbatim = true, .scale = CALENDAR_MAX_SCALE};
    if (type == TYPE_DECIMAL && scalar.modifier != UINT32_MAX)
        column = (struct column){
            .type = type, .verbatim = true, .precision = scalar.modifier, .scale = scalar.scale};
    struct value value;
    if (!value_parse(type, text, &writer->arena, &value))
        return false;
    debezium_value(writer, &column, &value);
    return true;
}

/* A NUL follows the text. */
static bool write_converted(struct writer *writer, struct scalar scalar, struct span text)
{
    const char *string = (const char *)text.bytes;
    switch (scalar.native->oid) {
    case OID_OID:
        return write_parsed(writer, TYPE_INT64, scalar, text);
    case OID_POINT:
        return write_point(writer, string);
    case OID_MONEY:
        debezium_digits(writer, text);
        return true;
    case OID_TIME:
        return write_time(writer, string, scalar.modifier);
    case OID_TIMETZ:
        return write_zoned_time(writer, string);
    case OID_INTERVAL:
        return write_interval(writer, string);
    case OID_BIT:
    case OID_VARBIT:
        write_bits(writer, text, scalar.modifier);
        return true;
    default:
        return native_own_type(scalar.native) != TYPE_NATIVE &&
               write_parsed(writer, native_own_type(scalar.native), scalar, text);
    }
}

static void write_scalar(struct writer *writer, struct scalar scalar, struct span text)
{
    if (!write_converted(writer, scalar, text))
        writer_text(writer, text);
}

/* Takes the quotes and backslashes out, in place. */
static bool write_element(struct writer *writer, struct scalar scalar, char delimiter, char **at)
{
    char *start = *at;
    char *next = start;
    char *end = start;
    bool quoted = *next == '"';
    if (quoted) {
        for (next++; *next && *next != '"'; *end++ = *next++)
            next += *next == '\\' && next[1];
        if (*next++ != '"')
            return false;
    } else {
        next = end = start + strcspn(start, (char[]){delimiter, '}', 0});
    }
    char after = *end;
    *end = 0;
    if (!quoted && strcmp(start, "NULL") == 0)
        writer_null(writer);
    else
        write_scalar(writer, scalar, (struct span){(uint8_t *)start, (size_t)(end - start)});
    *end = after;
    *at = next;
    return true;
}

static bool write_list(struct writer *writer, struct scalar scalar, int depth, char **at)
{
    char delimiter = scalar.native->oid == OID_BOX ? ';' : ',';
    if (depth == MAX_DIMENSIONS || *(*at)++ != '{')
        return false;
    struct nest list = writer_list(writer);
    while (**at != '}') {
        if (list.count && *(*at)++ != delimiter)
            return false;
        if (**at == '{' ? !write_list(nest_item(&list), scalar, depth + 1, at)
                        : !write_element(nest_item(&list), scalar, delimiter, at))
            return false;
    }
    ++*at;
    nest_end(&list);
    return true;
}

void debezium_native(struct writer *writer, const struct column *column, struct span text)
{
    struct scalar scalar = scalar_of(column);
    char *copy = arena_copy(&writer->arena, text.bytes, text.size);
    if (scalar.native && !native_is_array(column->native_type)) {
        write_scalar(writer, scalar, (struct span){(uint8_t *)copy, text.size});
        return;
    }
    size_t start = writer->out.size;
    copy += strcspn(copy, "{"); /* past any bounds */
    if (!scalar.native || !write_list(writer, scalar, 0, &copy)) {
        writer->out.size = start;
        writer_text(writer, text);
    }
}

bool debezium_native_is_text(const struct column *column)
{
    static const uint32_t others[] = {OID_OID,      OID_POINT, OID_MONEY, OID_TIME,
                                      OID_INTERVAL, OID_BIT,   OID_VARBIT};
    const struct native *native = native_find(column->native_type);
    if (!native)
        return false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (native->oid == others[i])
            return false;
    enum type type = native_own_type(native);
    return type == TYPE_NATIVE || type == TYPE_TEXT || type == TYPE_JSON;
}
