/* A constant, as a numeric column stores it. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "mysql/ddl/fill.h"

enum {
    MAX_NUMBER_BYTES = 66, /* the server cuts longer decimals */
    MAX_EXPONENT = 400,
    DOUBLE_EXACT_DIGITS = 15,
};

struct number {
    const char *text;
    bool negative;
    char digits[MAX_NUMBER_BYTES];
    long count;
    long point;       /* how many of the digits are before it; may lie outside them */
    bool approximate; /* written with an exponent, so the server makes a double of it first */
};

static bool parse_number(const char *text, struct number *out)
{
    *out = (struct number){.text = text, .negative = *text == '-', .point = -1};
    text += *text == '-' || *text == '+';
    for (; isdigit((unsigned char)*text) || (*text == '.' && out->point < 0); text++) {
        if (*text == '.')
            out->point = out->count;
        else if (out->count == MAX_NUMBER_BYTES)
            return false;
        else
            out->digits[out->count++] = *text;
    }
    if (out->point < 0)
        out->point = out->count;
    if (!out->count || (*text != 'e' && *text != 'E'))
        return out->count && !*text;
    char *end = NULL;
    long exponent = strtol(text + 1, &end, 10);
    if (*end || !isdigit((unsigned char)end[-1]) || strchr(text, ' ') || exponent > MAX_EXPONENT ||
        exponent < -MAX_EXPONENT)
        return false;
    out->point += exponent;
    out->approximate = true;
    return true;
}

static bool read_number(struct parser *p, const struct literal *literal, struct number *out)
{
    struct span text = literal->text;
    if (literal->kind == LITERAL_BITS) {
        struct cursor in = {text.bytes, text.size};
        uint64_t bits = 0;
        return !literal->introducer && text.size && text.size <= 8 &&
               cursor_be(&in, text.size, &bits) &&
               parse_number(arena_printf(p->arena, "%" PRIu64, bits), out);
    }
    if (literal->kind == LITERAL_STRING && !literal_text(p->dialect, literal, "ascii", &text))
        return false;
    text = literal_trim(text);
    const char *copy = arena_copy(p->arena, text.bytes, text.size);
    return strlen(copy) == text.size && parse_number(copy + strspn(copy, " "), out);
}

static char digit_at(const struct number *number, long at)
{
    return at >= 0 && at < number->count ? number->digits[at] : '0';
}

/* Its digits up to `scale` after the point, rounded half away from zero, with one or more before
 * the point and no needless zero. NULL if a double would be rounded, which goes by other rules. */
static const char *round_digits(struct parser *p, const struct number *number, long scale)
{
    long end = number->point + scale;
    long size = (number->point > 0 ? number->point : 0) + scale + 1;
    for (long at = end; number->approximate && at < number->count; at++)
        if (digit_at(number, at) != '0')
            return NULL;
    if (number->approximate &&
        (number->count > DOUBLE_EXACT_DIGITS || number->point > DOUBLE_EXACT_DIGITS))
        return NULL;
    char *digits = arena_new(p->arena, (size_t)size + 1, 1);
    bool carry = digit_at(number, end) >= '5';
    for (long i = 1; i <= size; i++) {
        int digit = digit_at(number, end - i) + carry;
        carry = digit > '9';
        digits[size - i] = (char)(carry ? '0' : digit);
    }
    while (size-- > scale + 1 && *digits == '0')
        digits++;
    return digits;
}

static bool fill_decimal(struct parser *p, const struct column *column, const struct number *number,
                         struct value *out)
{
    const char *digits = round_digits(p, number, column->scale);
    if (!digits || strlen(digits + strspn(digits, "0")) > column->precision)
        return false;
    int whole = (int)(strlen(digits) - column->scale);
    bool negative = number->negative && strpbrk(digits, "123456789");
    const char *text = arena_printf(p->arena, "%s%.*s%s%s", negative ? "-" : "", whole, digits,
                                    column->scale ? "." : "", digits + whole);
    *out = value_bytes(text, strlen(text));
    return true;
}

static bool fill_integer(struct parser *p, const struct column *column, const struct number *number,
                         struct value *out)
{
    const char *digits = round_digits(p, number, 0);
    if (!digits)
        return false;
    errno = 0;
    uint64_t size = strtoull(digits, NULL, 10);
    bool is_signed = data_type_integer_bits(column) && !column->is_unsigned;
    unsigned bits = column->type == TYPE_BIT ? column->precision : data_type_integer_bits(column);
    uint64_t most =
        bits && bits - is_signed < 64 ? ((uint64_t)1 << (bits - is_signed)) - 1 : UINT64_MAX;
    *out = value_int((int64_t)(number->negative ? 0 - size : size));
    return !errno && size <= most + (is_signed && number->negative);
}

/* One or two digits stand for 1970 to 2069, but for the number 0. */
static bool fill_year(struct parser *p, const struct column *column, const struct literal *literal,
                      const struct number *number, struct value *out)
{
    if (number->point != number->count || !fill_integer(p, column, number, out))
        return false;
    int64_t year = out->integer;
    if (year == 0 && literal->kind == LITERAL_STRING && literal->text.size != strlen("0000"))
        out->integer = 2000;
    else if (year > 0 && year < 100)
        out->integer += year < 70 ? 2000 : 1900;
    return (year >= 0 && year < 100) || (year >= 1901 && year <= 2155);
}

static bool fill_real(const struct column *column, const struct number *number, struct value *out)
{
    double real = strtod(number->text, NULL);
    if (column->precision) {
        double unit = pow(10, column->scale);
        real = floor(real) + rint((real - floor(real)) * unit) / unit;
        if (column->scale > DOUBLE_EXACT_DIGITS ||
            fabs(real) >= pow(10, column->precision - column->scale))
            return false;
    }
    *out = value_real(column->type == TYPE_FLOAT ? (float)real : real);
    /* Whether a zero keeps its sign depends on how it is written. */
    return isfinite(out->real) && !(number->negative && out->real == 0);
}

bool fill_number(struct parser *p, const struct column *column, const struct literal *literal,
                 struct value *out)
{
    struct number number;
    if (column->type == TYPE_BIT && literal->kind != LITERAL_NUMBER) {
        /* A string is stored as its bytes. */
        struct literal bytes = {.kind = LITERAL_BITS};
        return literal_text(p->dialect, literal, NULL, &bytes.text) &&
               (bytes.text.size ? read_number(p, &bytes, &number) : parse_number("0", &number)) &&
               fill_integer(p, column, &number, out);
    }
    if (!read_number(p, literal, &number) || (literal->quoted_hex && p->dialect->mariadb) ||
        (number.negative && (column->is_unsigned || column->type == TYPE_BIT)))
        return false;
    if (literal->kind == LITERAL_BITS && literal->text.size == 8 &&
        literal->text.bytes[0] >= 0x80 && column->type != TYPE_UINT64)
        return false;
    if (column->type == TYPE_DECIMAL)
        return fill_decimal(p, column, &number, out);
    if (column->type == TYPE_FLOAT || column->type == TYPE_DOUBLE)
        return fill_real(column, &number, out);
    if (column_is(column, "year"))
        return fill_year(p, column, literal, &number, out);
    return (column->type != TYPE_BIT || number.point == number.count) &&
           fill_integer(p, column, &number, out);
}
