#include "format/times.h"

#define SECOND_US INT64_C(1000000)
#define DAY_US (86400 * SECOND_US)

struct day {
    int64_t year;
    int64_t month;
    int64_t day;
};

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static int64_t at_most(int64_t number, int64_t limit)
{
    return number < limit ? number : limit;
}

/* gmtime_r takes a process-wide lock. Years that begin in March end with their leap day, so each
 * period of the calendar is made of equal parts, of which only the last may be a day longer. */
static struct day day_of(int64_t days_since_1970)
{
    static const int64_t starts[] = {0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337, 366};
    const int64_t from_march_of_year_0 = 719468;
    int64_t left = days_since_1970 % 146097 + from_march_of_year_0;
    int64_t cycles = days_since_1970 / 146097 + left / 146097;
    left %= 146097;
    int64_t centuries = at_most(left / 36524, 3);
    left -= centuries * 36524;
    int64_t olympiads = left / 1461;
    left %= 1461;
    int64_t years = at_most(left / 365, 3);
    left -= years * 365;
    int64_t month = left / 31;
    month += left >= starts[month + 1];
    return (struct day){
        .year = cycles * 400 + centuries * 100 + olympiads * 4 + years + (month >= 10),
        .month = (month + 2) % 12 + 1,
        .day = left - starts[month] + 1,
    };
}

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

static void add_clock(struct buffer *out, uint64_t time_us, uint32_t scale)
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
        add_clock(text, magnitude(number), scale);
    } else {
        int64_t days = type == TYPE_DATE ? number : divide_down(number, DAY_US);
        add_day(text, value->kind == VALUE_BAD_DATE ? bad_day_of(days) : day_of(days));
        if (type != TYPE_DATE) {
            buffer_add_byte(text, 'T');
            add_clock(text, (uint64_t)((number % DAY_US + DAY_US) % DAY_US), scale);
        }
        if (type == TYPE_TIMESTAMP)
            buffer_add_byte(text, 'Z');
    }
    writer_text(writer, buffer_span(text));
}
