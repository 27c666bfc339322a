#include "model/value_text.h"

#include <math.h>

#include "base/double_text.h"
#include "model/calendar.h"

static void add_time(struct buffer *out, enum type type, const struct value *value)
{
    if (value_is_infinite(value)) {
        buffer_add_text(out, value->integer < 0 ? "-infinity" : "infinity");
        return;
    }
    uint64_t time_us;
    struct day day = value_day(type, value, &time_us);
    buffer_add_padded(out, (uint64_t)(day.year > 0 ? day.year : 1 - day.year), 4);
    buffer_add_byte(out, '-');
    buffer_add_padded(out, (uint64_t)day.month, 2);
    buffer_add_byte(out, '-');
    buffer_add_padded(out, (uint64_t)day.day, 2);
    if (type != TYPE_DATE) {
        buffer_add_byte(out, ' ');
        calendar_add_clock(out, time_us, 0);
    }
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
