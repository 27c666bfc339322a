#include "shape/where_order.h"

#include <math.h>
#include <unicase.h>
#include <unistr.h>

#include "model/calendar.h"
#include "shape/native_text.h"

#define SIGN_OF(a, b) (((a) > (b)) - ((a) < (b)))

/* MySQL's names say it: _ci ignores letter case, and all pad but the _0900_ and _nopad_ ones. */
static struct ordering text_ordering(const char *collation)
{
    return (struct ordering){
        .order = ORDER_TEXT,
        .any_case = strstr(collation, "_ci") != NULL,
        .padded = !strstr(collation, "_0900_") && !strstr(collation, "_nopad_"),
    };
}

static struct ordering native_ordering(const struct column *column, bool binary)
{
    enum native_text kind = native_text_of(column);
    if (kind == NATIVE_TEXT_UUID || kind == NATIVE_TEXT_CLOCK)
        return (struct ordering){.order = ORDER_BYTES};
    if (kind == NATIVE_TEXT_OPAQUE)
        return (struct ordering){.order = ORDER_NONE};
    return (struct ordering){.order = ORDER_TEXT, .padded = kind == NATIVE_TEXT_PADDED && !binary};
}

struct ordering where_ordering(const struct column *column, bool binary)
{
    switch (column->type) {
    case TYPE_UINT64:
    case TYPE_BIT:
        return (struct ordering){.order = ORDER_UNSIGNED};
    case TYPE_DECIMAL:
        return (struct ordering){.order = ORDER_DECIMAL};
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return (struct ordering){.order = ORDER_REAL};
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return (struct ordering){.order = ORDER_MOMENT};
    case TYPE_NATIVE:
        return native_ordering(column, binary);
    case TYPE_TEXT:
        if (column->verbatim)
            return (struct ordering){.order = ORDER_TEXT,
                                     .any_case = !binary && column->source_type &&
                                                 strcmp(column->source_type, "citext") == 0};
        return binary || !column->collation ? (struct ordering){.order = ORDER_TEXT}
                                            : text_ordering(column->collation);
    case TYPE_BYTES:
        return (struct ordering){.order = ORDER_BYTES};
    case TYPE_JSON:
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
        return (struct ordering){.order = ORDER_NONE};
    default:
        return (struct ordering){.order = ORDER_SIGNED};
    }
}

static int order_bytes(struct span a, struct span b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? SIGN_OF(order, 0) : SIGN_OF(a.size, b.size);
}

static struct span without_trailing(struct span text, uint8_t byte)
{
    while (text.size > 0 && text.bytes[text.size - 1] == byte)
        text.size--;
    return text;
}

/* With no needless zeros. */
struct digits {
    int sign;
    struct span whole;
    struct span fraction;
};

static struct digits split_decimal(struct span text)
{
    size_t start = 0;
    while (start < text.size && (text.bytes[start] == '-' || text.bytes[start] == '0'))
        start++;
    const uint8_t *point = memchr(text.bytes, '.', text.size);
    size_t end = point ? (size_t)(point - text.bytes) : text.size;
    struct digits digits = {.whole = {text.bytes + start, end - start}};
    if (point)
        digits.fraction = without_trailing((struct span){point + 1, text.size - end - 1}, '0');
    if (digits.whole.size || digits.fraction.size)
        digits.sign = text.bytes[0] == '-' ? -1 : 1;
    return digits;
}

static int order_decimals(struct digits a, struct digits b)
{
    if (a.sign != b.sign)
        return SIGN_OF(a.sign, b.sign);
    int order = SIGN_OF(a.whole.size, b.whole.size);
    if (!order)
        order = order_bytes(a.whole, b.whole);
    return a.sign * (order ? order : order_bytes(a.fraction, b.fraction));
}

/* Through the capital, so that both small sigmas are one letter. */
static ucs4_t take_folded(struct span *text)
{
    ucs4_t code = 0;
    size_t size = (size_t)u8_mbtouc(&code, text->bytes, text->size);
    *text = (struct span){text->bytes + size, text->size - size};
    return uc_tolower(uc_toupper(code));
}

static int order_texts(const struct ordering *ordering, struct span a, struct span b)
{
    if (ordering->padded) {
        a = without_trailing(a, ' ');
        b = without_trailing(b, ' ');
    }
    if (!ordering->any_case)
        return order_bytes(a, b);
    while (a.size && b.size) {
        ucs4_t in_a = take_folded(&a);
        ucs4_t in_b = take_folded(&b);
        if (in_a != in_b)
            return SIGN_OF(in_a, in_b);
    }
    return SIGN_OF(a.size, b.size);
}

/* -Infinity, then all finite numbers, Infinity and NaN. */
static int decimal_class(const struct value *value)
{
    if (value_is_finite_decimal(value))
        return 0;
    return value->bytes[0] == '-' ? -1 : value->bytes[0] == 'I' ? 1 : 2;
}

/* Undoes the wrapping round of calendar.h. */
static int64_t moment_rank(const struct value *value)
{
    return value_is_infinite(value) ? value->integer
                                    : (int64_t)((uint64_t)value->integer - CALENDAR_2000_US);
}

int where_order(const struct ordering *ordering, const struct value *a, const struct value *b)
{
    switch (ordering->order) {
    case ORDER_SIGNED:
        return SIGN_OF(a->integer, b->integer);
    case ORDER_UNSIGNED:
        return SIGN_OF((uint64_t)a->integer, (uint64_t)b->integer);
    case ORDER_MOMENT:
        return SIGN_OF(moment_rank(a), moment_rank(b));
    case ORDER_REAL:
        if (isnan(a->real) || isnan(b->real))
            return SIGN_OF(isnan(a->real) != 0, isnan(b->real) != 0);
        return SIGN_OF(a->real, b->real);
    case ORDER_DECIMAL:
        if (decimal_class(a) || decimal_class(b))
            return SIGN_OF(decimal_class(a), decimal_class(b));
        return order_decimals(split_decimal(value_span(a)), split_decimal(value_span(b)));
    case ORDER_TEXT:
        return order_texts(ordering, value_span(a), value_span(b));
    default:
        return order_bytes(value_span(a), value_span(b));
    }
}
