#include "shape/mask_text.h"

#include <inttypes.h>

#include "model/calendar.h"

static void add_clock(struct buffer *out, uint64_t time_us)
{
    calendar_add_clock(out, time_us, time_us % CALENDAR_SECOND_US ? CALENDAR_MAX_SCALE : 0);
}

static void add_moment(struct buffer *out, enum type type, const struct value *value)
{
    if (value_is_infinite(value)) {
        buffer_add_text(out, value->integer < 0 ? "-infinity" : "infinity");
        return;
    }
    uint64_t time_us;
    struct day day = value_day(type, value, &time_us);
    bool bc = value->kind != VALUE_BAD_DATE && day.year < 1;
    buffer_printf(out, "%04" PRId64 "-%02" PRId64 "-%02" PRId64, bc ? 1 - day.year : day.year,
                  day.month, day.day);
    if (type != TYPE_DATE) {
        buffer_add_byte(out, ' ');
        add_clock(out, time_us);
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
            add_clock(scratch, size);
        else
            buffer_add_decimal(scratch, size);
    }
    return buffer_span(scratch);
}
