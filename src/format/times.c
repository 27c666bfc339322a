#include "format/times.h"

#include "model/calendar.h"

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static void add_day(struct buffer *out, struct day day)
{
    if (day.year < 0 || day.year > 9999)
        buffer_add_byte(out, day.year < 0 ? '-' : '+');
    buffer_add_padded(out, magnitude(day.year), 4);
    buffer_add_byte(out, '-');
    buffer_add_padded(out, (uint64_t)day.month, 2);
    buffer_add_byte(out, '-');
    buffer_add_padded(out, (uint64_t)day.day, 2);
}

void times_write(struct writer *writer, enum type type, const struct value *value, uint32_t scale)
{
    struct buffer *text = writer_scratch(writer);
    int64_t number = value->integer;
    if (type == TYPE_TIME) {
        if (number < 0)
            buffer_add_byte(text, '-');
        calendar_add_clock(text, magnitude(number), scale);
    } else if (value_is_infinite(value)) {
        buffer_add_text(text, number < 0 ? "-infinity" : "infinity");
    } else {
        uint64_t time_us;
        add_day(text, value_day(type, value, &time_us));
        if (type != TYPE_DATE) {
            buffer_add_byte(text, 'T');
            calendar_add_clock(text, time_us, scale);
        }
        if (type == TYPE_TIMESTAMP)
            buffer_add_byte(text, 'Z');
    }
    writer_text(writer, buffer_span(text));
}
