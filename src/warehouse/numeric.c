#include "warehouse/numeric.h"

#include "base/text.h"

enum {
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_NAN = 0xc000,
    NUMERIC_INFINITY = 0xd000,
    NUMERIC_MINUS_INFINITY = 0xf000,
};

static bool all_digits(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] < '0' || text[i] > '9')
            return false;
    return true;
}

/* Four 16-bit words (group count, weight of the first group, sign, scale), then groups of four
 * digits, aligned at the point. The server strips groups of zeros from both ends. */
static bool add_finite(const char *text, size_t size, struct buffer *out)
{
    bool negative = size > 0 && text[0] == '-';
    text += negative;
    size -= negative;
    const char *point = size ? memchr(text, '.', size) : NULL;
    size_t whole = point ? (size_t)(point - text) : size;
    size_t scale = point ? size - whole - 1 : 0;
    if (whole + scale == 0 || !all_digits(text, whole) || !all_digits(text + size - scale, scale))
        return false;
    size_t whole_groups = (whole + 3) / 4;
    buffer_add_be(out, whole_groups + (scale + 3) / 4, 2);
    buffer_add_be(out, (uint16_t)(whole_groups - 1), 2);
    buffer_add_be(out, negative ? NUMERIC_NEGATIVE : 0, 2);
    buffer_add_be(out, scale, 2);
    size_t filled = 4 * whole_groups - whole;
    unsigned group = 0;
    for (size_t i = 0; i < size || filled > 0; i++) {
        if (i < size && text[i] == '.')
            continue;
        group = 10 * group + (i < size ? (unsigned)(text[i] - '0') : 0);
        if (++filled == 4) {
            buffer_add_be(out, group, 2);
            filled = group = 0;
        }
    }
    return true;
}

bool numeric_add(struct span text, struct buffer *out)
{
    static const struct {
        const char *text;
        uint16_t sign;
    } SPECIALS[] = {{"NaN", NUMERIC_NAN},
                    {"Infinity", NUMERIC_INFINITY},
                    {"-Infinity", NUMERIC_MINUS_INFINITY}};
    if (!text.size)
        return false;
    if (text.bytes[text.size - 1] <= '9')
        return add_finite((const char *)text.bytes, text.size, out);
    for (size_t i = 0; i < COUNT_OF(SPECIALS); i++) {
        const char *special = SPECIALS[i].text;
        if (span_equal(text, text_span(special))) {
            buffer_add_be(out, (uint64_t)SPECIALS[i].sign << 16, 8);
            return true;
        }
    }
    return false;
}
