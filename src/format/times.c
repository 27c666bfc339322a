#include "format/times.h"

#include "model/calendar.h"

#define SECOND_US INT64_C(1000000)

/* Undoes value_from_civil. */
static struct day bad_day_of(int64_t number)
{
    uint64_t bits = (uint64_t)number;
    return (struct day){(int64_t)(bits / 32 / 16), (int64_t)(bits / 32 % 16), (int64_t)(bits % 32)};
}

/* With zeros before it, up to `width` digits. */
static void add_padded(struct buffer *out, uint64_t number, size_t width)
{
    size_t digits = 1;
    for (uint64_t rest = number / 10; rest; rest /= 10)
        digits++;
    width = digits > width ? digits : width;
    for (uint8_t *text = buffer_extend(out, width); width; number /= 10)
        text[--width] = (uint8_t)('0' + number % 10);
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static void add_day(struct buffer *out, struct day day)
{
    if (day.year < 0 || day.year > 9999)
        buffer_add_byte(out, day.year < 0 ? '-' : '+');
    add_padded(out, magnitude(day.year), 4);
    buffer_add_byte(out, '-');
    add_padded(out, (uint64_t)day.month, 2);
    buffer_add_byte(out, '-');
    add_padded(out, (uint64_t)day.day, 2);
}

void times_add_clock(struct buffer *out, uint64_t time_us, uint32_t scale)
{
    uint64_t seconds = time_us / SECOND_US;
    add_padded(out, seconds / 3600, 2);
    buffer_add_byte(out, ':');
    add_padded(out, seconds / 60 % 60, 2);
    buffer_add_byte(out, ':');
    add_padded(out, seconds % 60, 2);

    uint64_t fraction = time_us % SECOND_US;
    size_t digits = TIMES_MAX_SCALE;
    for (; digits > scale && fraction % 10 == 0; digits--)
        fraction /= 10;
    if (digits) {
        buffer_add_byte(out, '.');
        add_padded(out, fraction, digits);
    }
}

void times_write(struct writer *writer, enum type type, const struct value *value, uint32_t scale)
{
    struct buffer *text = writer_scratch(writer);
    int64_t number = value->integer;
    if (type == TYPE_TIME) {
        if (number < 0)
            buffer_add_byte(text, '-');
        times_add_clock(text, magnitude(number), scale);
    } else if (value_is_infinite(value)) {
        buffer_add_text(text, number < 0 ? "-infinity" : "infinity");
    } else {
        struct moment moment =
            type == TYPE_DATE ? (struct moment){number, 0} : calendar_split(number);
        add_day(text, (value->kind == VALUE_BAD_DATE ? bad_day_of : calendar_day)(moment.days));
        if (type != TYPE_DATE) {
            buffer_add_byte(text, 'T');
            times_add_clock(text, (uint64_t)moment.time_us, scale);
        }
        if (type == TYPE_TIMESTAMP)
            buffer_add_byte(text, 'Z');
    }
    writer_text(writer, buffer_span(text));
}
