#include "shape/mask_text.h"

#include <inttypes.h>

#include "model/calendar.h"

#define MICROSECONDS INT64_C(1000000)

static void add_clock(struct buffer *out, int64_t microseconds)
{
    int64_t seconds = microseconds / MICROSECONDS;
    buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
                  seconds % 60);
    if (microseconds % MICROSECONDS)
        buffer_printf(out, ".%06" PRId64, microseconds % MICROSECONDS);
}

/* A bad date undoes value_from_civil. */
static void add_moment(struct buffer *out, enum type type, const struct value *value)
{
    struct moment moment =
        type == TYPE_DATE ? (struct moment){value->integer, 0} : calendar_split(value->integer);
    int64_t days = moment.days;
    if (value_is_infinite(value)) {
        buffer_add_text(out, value->integer < 0 ? "-infinity" : "infinity");
        return;
    }
    bool bad = value->kind == VALUE_BAD_DATE;
    struct day day =
        bad ? (struct day){days / 32 / 16, days / 32 % 16, days % 32} : calendar_day(days);
    bool bc = !bad && day.year < 1;
    buffer_printf(out, "%04" PRId64 "-%02" PRId64 "-%02" PRId64, bc ? 1 - day.year : day.year,
                  day.month, day.day);
    if (type != TYPE_DATE) {
        buffer_add_byte(out, ' ');
        add_clock(out, moment.time_us);
    }
    buffer_add_text(out, bc ? " BC" : "");
}

struct span mask_text(enum type type, const struct value *value, struct buffer *scratch)
{
    if (value->kind == VALUE_BYTES) {
        return (struct span){value->bytes, value_fold(type, *value).size};
    }
    scratch->size = 0;
    if (type_has_date(type)) {
        add_moment(scratch, type, value);
    } else {
        bool negative = value->integer < 0 && type != TYPE_UINT64 && type != TYPE_BIT;
        uint64_t size = negative ? 0 - (uint64_t)value->integer : (uint64_t)value->integer;
        buffer_add_text(scratch, negative ? "-" : "");
        if (type == TYPE_TIME)
            add_clock(scratch, (int64_t)size);
        else
            buffer_add_decimal(scratch, size);
    }
    return buffer_span(scratch);
}
