/* Digits are stored in big-endian groups of nine, counted outwards from the point, so only the
 * first and the last group can be short. The top bit of the first byte is flipped, and every bit
 * of a negative number is flipped again, which makes the bytes sort as the numbers do. */
#include "mysql/binlog/decimal.h"

#include <string.h>

enum {
    GROUP_DIGITS = 9,
    GROUP_BYTES = 4,
};

static const uint8_t bytes_for_digits[GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

struct digits {
    struct cursor in;
    bool negative;
    bool nonzero;
    size_t count;
    char text[DECIMAL_MAX_DIGITS];
};

bool decimal_is_shape(unsigned precision, unsigned scale)
{
    return precision > 0 && precision <= DECIMAL_MAX_DIGITS && scale <= precision;
}

static size_t part_size(unsigned digits)
{
    return (size_t)(digits / GROUP_DIGITS) * GROUP_BYTES + bytes_for_digits[digits % GROUP_DIGITS];
}

size_t decimal_size(unsigned precision, unsigned scale)
{
    return part_size(precision - scale) + part_size(scale);
}

static bool read_group(struct digits *digits, unsigned count)
{
    unsigned size = bytes_for_digits[count];
    if (size == 0)
        return true;
    uint64_t stored = 0;
    if (!cursor_be(&digits->in, size, &stored))
        return false;

    uint32_t group = (uint32_t)stored;
    uint32_t top_bit = UINT32_C(1) << ((8 * size - 1) & 31);
    if (digits->count == 0) {
        digits->negative = !(group & top_bit);
        group ^= top_bit;
    }
    if (digits->negative)
        group ^= top_bit | (top_bit - 1);
    digits->nonzero |= group != 0;

    for (unsigned i = count; i > 0; i--, group /= 10)
        digits->text[digits->count + i - 1] = (char)('0' + group % 10);
    digits->count += count;
    return group == 0;
}

size_t decimal_to_text(struct cursor in, unsigned precision, unsigned scale, char *out)
{
    if (!decimal_is_shape(precision, scale))
        return 0;
    unsigned whole = precision - scale;
    struct digits digits = {.in = in};
    bool ok = read_group(&digits, whole % GROUP_DIGITS);
    for (unsigned n = whole / GROUP_DIGITS + scale / GROUP_DIGITS; ok && n > 0; n--)
        ok = read_group(&digits, GROUP_DIGITS);
    if (!ok || !read_group(&digits, scale % GROUP_DIGITS))
        return 0;

    size_t size = 0;
    if (digits.negative && digits.nonzero)
        out[size++] = '-';
    size_t first = 0;
    while (first < whole && digits.text[first] == '0')
        first++;
    if (first == whole)
        out[size++] = '0';
    memcpy(out + size, digits.text + first, whole - first);
    size += whole - first;
    if (scale) {
        out[size++] = '.';
        memcpy(out + size, digits.text + whole, scale);
    }
    return size + scale;
}
