#include "model/value_text.h"

#include <math.h>

#include "base/double_text.h"
#include "model/calendar.h"

static void add_digits(struct buffer *out, char before, int64_t number, size_t width)
{
    uint8_t *text = buffer_extend(out, width + 1);
    *text = (uint8_t)before;
    for (; width; number /= 10)
        text[width--] = (uint8_t)('0' + number % 10);
}

static void add_clock(struct buffer *out, int64_t time_us)
{
    int64_t seconds = time_us / 1000000;
    add_digits(out, ' ', seconds / 3600, 2);
    add_digits(out, ':', seconds / 60 % 60, 2);
    add_digits(out, ':', seconds % 60, 2);
    if (time_us % 1000000 == 0)
        return;
    add_digits(out, '.', time_us % 1000000, 6);
    while (out->bytes[out->size - 1] == '0')
        out->size--;
}

static void add_time(struct buffer *out, enum type type, const struct value *value)
{
    if (value_is_infinite(value)) {
        buffer_add_text(out, value->integer < 0 ? "-infinity" : "infinity");
        return;
    }
    struct moment moment =
        type == TYPE_DATE ? (struct moment){value->integer, 0} : calendar_split(value->integer);
    struct day day = calendar_day(moment.days);
    int64_t year = day.year > 0 ? day.year : 1 - day.year;
    for (int64_t limit = 1000; year < limit; limit /= 10)
        buffer_add_byte(out, '0');
    buffer_add_decimal(out, (uint64_t)year);
    add_digits(out, '-', day.month, 2);
    add_digits(out, '-', day.day, 2);
    if (type != TYPE_DATE)
        add_clock(out, moment.time_us);
    if (type == TYPE_TIMESTAMP)
        buffer_add_text(out, "+00");
    if (day.year <= 0)
        buffer_add_text(out, " BC");
}

static bool add_integer(struct buffer *out, enum type type, const struct value *value)
{
    uint64_t bits = (uint64_t)value->integer;
    switch (type) {
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        if (value->integer < 0)
            buffer_add_byte(out, '-');
        buffer_add_decimal(out, value->integer < 0 ? 0 - bits : bits);
        return true;
    case TYPE_UINT64:
        buffer_add_decimal(out, bits);
        return true;
    case TYPE_BOOLEAN:
        buffer_add_byte(out, bits ? 't' : 'f');
        return true;
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        add_time(out, type, value);
        return true;
    default:
        return false;
    }
}

static bool add_real(struct buffer *out, enum type type, double real)
{
    if (isnan(real))
        buffer_add_text(out, "NaN");
    else if (isinf(real))
        buffer_add_text(out, real < 0 ? "-Infinity" : "Infinity");
    else if (real == 0)
        buffer_add_text(out, signbit(real) ? "-0" : "0");
    else
        double_text_add(out, type == TYPE_FLOAT ? double_text_widen((float)real) : real);
    return type == TYPE_FLOAT || type == TYPE_DOUBLE;
}

bool value_text_add(struct buffer *out, enum type type, const struct value *value)
{
    if (value->kind == VALUE_INT)
        return add_integer(out, type, value);
    if (value->kind == VALUE_REAL)
        return add_real(out, type, value->real);
    if (value->kind != VALUE_BYTES)
        return false;
    if (type == TYPE_BYTES || type == TYPE_GEOMETRY) {
        buffer_add_text(out, "\\x");
        buffer_add_hex(out, value->bytes, value->size);
        return true;
    }
    buffer_add(out, value->bytes, value->size);
    return type == TYPE_TEXT || type == TYPE_DECIMAL || type == TYPE_JSON || type == TYPE_NATIVE;
}
