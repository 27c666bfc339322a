#include "config/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_AMOUNT 1e15 /* exact in a double, and safe to add to a clock */
#define DIGITS "0123456789"

struct unit {
    int64_t amount;
    const char *names[6]; /* the first is the one printed */
};

static const struct scale {
    const char *noun;
    const char *hint;
    size_t unit_of_zero;
    struct unit units[5]; /* largest first */
} scales[] = {
    [QUANTITY_DURATION] = {"duration",
                           "Write a number and a unit (ms, s, m, h or d), such as \"30s\".",
                           3,
                           {{86400000, {"d", "day", "days"}},
                            {3600000, {"h", "hr", "hour", "hours"}},
                            {60000, {"m", "min", "mins", "minute", "minutes"}},
                            {1000, {"s", "sec", "secs", "second", "seconds"}},
                            {1, {"ms", "millisecond", "milliseconds"}}}},
    [QUANTITY_SIZE] = {"size",
                       "Write a number and a unit (B, kB, MB, GB or TB), such as \"32MB\".",
                       4,
                       {{INT64_C(1) << 40, {"TB", "TiB", "T"}},
                        {INT64_C(1) << 30, {"GB", "GiB", "G"}},
                        {INT64_C(1) << 20, {"MB", "MiB", "M"}},
                        {INT64_C(1) << 10, {"kB", "KiB", "k"}},
                        {1, {"B", "byte", "bytes"}}}},
    [QUANTITY_RATE] = {"rate",
                       "Write a number and a unit (B/s, kB/s, MB/s or GB/s), such as \"50MB/s\".",
                       4,
                       {{INT64_C(1) << 40, {"TB/s", "TiB/s"}},
                        {INT64_C(1) << 30, {"GB/s", "GiB/s"}},
                        {INT64_C(1) << 20, {"MB/s", "MiB/s"}},
                        {INT64_C(1) << 10, {"kB/s", "KiB/s"}},
                        {1, {"B/s"}}}},
};

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static const struct unit *find_unit(const struct scale *scale, const char *name, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(scale->units); i++)
        for (const char *const *known = scale->units[i].names; *known; known++)
            if (strlen(*known) == size && strncasecmp(*known, name, size) == 0)
                return &scale->units[i];
    return NULL;
}

/* Adds one number and its unit to *total, and returns what follows them, or NULL. */
static const char *add_term(const struct scale *scale, const char *text, double *total)
{
    const char *end = text + strspn(text, DIGITS);
    if (end == text)
        return NULL;
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    double number = strtod(text, NULL);

    const char *name = skip_spaces(end);
    for (end = name; isalpha((unsigned char)*end) || *end == '/';)
        end++;
    if (number == 0 && !*name)
        return end;
    const struct unit *unit = find_unit(scale, name, (size_t)(end - name));
    if (!unit)
        return NULL;
    *total += number * (double)unit->amount;
    return skip_spaces(end);
}

bool units_parse(enum quantity quantity, const char *text, int64_t *out, struct error *err)
{
    const struct scale *scale = &scales[quantity];
    double total = 0;
    const char *rest = skip_spaces(text);
    do
        rest = add_term(scale, rest, &total);
    while (rest && *rest);
    if (!rest) {
        error_set(err, ERROR_USAGE, "\"%.40s\" is not a %s", text, scale->noun);
        return error_hint(err, "%s", scale->hint);
    }
    if (total > MAX_AMOUNT)
        return error_set(err, ERROR_USAGE, "\"%.40s\" is too large a %s", text, scale->noun);
    *out = llround(total);
    return true;
}

const char *units_format(struct arena *arena, enum quantity quantity, int64_t amount)
{
    const struct scale *scale = &scales[quantity];
    const struct unit *unit = &scale->units[amount ? 0 : scale->unit_of_zero];
    while (amount % unit->amount != 0)
        unit++;
    return arena_printf(arena, "%" PRId64 "%s", amount / unit->amount, unit->names[0]);
}
