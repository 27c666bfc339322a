#include "base/double_text.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXACT_POWERS = 22, /* of ten, in a double */
    PLAIN_DIGITS = 15, /* a number further than this from the point gets an exponent */
    SCRATCH_BYTES = 32,
};

/* significand * 10^exponent */
struct scientific {
    uint64_t significand;
    int exponent;
};

/* At most one decimal of DBL_DIG digits reads back as a given double, and dividing two exact
 * doubles rounds as reading does. That settles everyday numbers without printing them. */
static bool find_by_scaling(double number, struct scientific *out)
{
    double scale = 1;
    int places = 0;
    if (number >= 1e15)
        return false;
    for (; places < EXACT_POWERS && number * scale < 1e14; places++)
        scale *= 10;
    *out = (struct scientific){(uint64_t)llround(number * scale), -places};
    return (double)out->significand / scale == number;
}

static struct scientific round_to_digits(double number, int digits)
{
    char text[SCRATCH_BYTES];
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, number);
    struct scientific rounded = {0};
    const char *next = text;
    for (; *next != 'e'; next++)
        if (*next >= '0' && *next <= '9')
            rounded.significand = rounded.significand * 10 + (uint64_t)(*next - '0');
    rounded.exponent = (int)strtol(next + 1, NULL, 10) - (digits - 1);
    return rounded;
}

static bool reads_back(struct scientific candidate, double number)
{
    char text[SCRATCH_BYTES];
    (void)snprintf(text, sizeof text, "%llue%d", (unsigned long long)candidate.significand,
                   candidate.exponent);
    return strtod(text, NULL) == number;
}

static struct scientific find_by_printing(double number)
{
    int binary_exponent = 0;
    bool power_of_two = frexp(number, &binary_exponent) == 0.5;
    for (int digits = number < DBL_MIN ? 1 : DBL_DIG; digits < DBL_DECIMAL_DIG; digits++) {
        struct scientific candidate = round_to_digits(number, digits);
        if (reads_back(candidate, number))
            return candidate;
        /* Doubles are twice as far apart above a power of two as below it, so the nearest decimal
         * can miss where the next one up does not. */
        candidate.significand++;
        if (power_of_two && reads_back(candidate, number))
            return candidate;
    }
    return round_to_digits(number, DBL_DECIMAL_DIG);
}

static void add_zeros(struct buffer *out, int count)
{
    memset(buffer_extend(out, (size_t)count), '0', (size_t)count);
}

/* With a point after the first `whole` digits, unless that is all of them. */
static void add_digits(struct buffer *out, const char *digits, int count, int whole)
{
    buffer_add(out, digits, (size_t)whole);
    if (whole < count) {
        buffer_add_byte(out, '.');
        buffer_add(out, digits + whole, (size_t)(count - whole));
    }
}

static void add_scientific(struct buffer *out, struct scientific number)
{
    for (; number.significand % 10 == 0; number.significand /= 10)
        number.exponent++;
    char scratch[SCRATCH_BYTES];
    char *digits = scratch + sizeof scratch;
    int count = 0;
    do {
        *--digits = (char)('0' + number.significand % 10);
        count++;
    } while (number.significand /= 10);

    int whole = count + number.exponent;
    if (whole <= -PLAIN_DIGITS || (whole > PLAIN_DIGITS && whole >= count)) {
        add_digits(out, digits, count, 1);
        buffer_add_text(out, whole > 0 ? "e" : "e-");
        buffer_add_decimal(out, (uint64_t)abs(whole - 1));
    } else if (whole <= 0) {
        buffer_add_text(out, "0.");
        add_zeros(out, -whole);
        add_digits(out, digits, count, count);
    } else if (whole < count) {
        add_digits(out, digits, count, whole);
    } else {
        add_digits(out, digits, count, count);
        add_zeros(out, whole - count);
    }
}

void double_text_add(struct buffer *out, double number)
{
    if (signbit(number))
        buffer_add_byte(out, '-');
    number = fabs(number);
    struct scientific shortest;
    if (number == 0)
        buffer_add_byte(out, '0');
    else if (find_by_scaling(number, &shortest))
        add_scientific(out, shortest);
    else
        add_scientific(out, find_by_printing(number));
}

double double_text_widen(float number)
{
    double size = fabs((double)number);
    if (size == 0 || !isfinite(size))
        return (double)number;
    bool scalable = size >= 1e-10 && size < 1e6;
    double scale = 1;
    while (scalable && size * scale < 1e5)
        scale *= 10;
    for (int digits = size < (double)FLT_MIN ? 1 : FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        double candidate = 0;
        if (scalable) {
            candidate = round((double)number * scale) / scale;
            scale *= 10;
        } else {
            char text[SCRATCH_BYTES];
            (void)snprintf(text, sizeof text, "%.*e", digits - 1, (double)number);
            candidate = strtod(text, NULL);
        }
        if ((float)candidate == number)
            return candidate;
    }
    return (double)number;
}
