/* Durations and sizes as people write them: "30s", "1m 30s", "1.5 GB". */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum quantity {
    QUANTITY_DURATION, /* in milliseconds */
    QUANTITY_SIZE,     /* in bytes */
    QUANTITY_RATE,     /* in bytes a second */
};

/* Letter case and spaces are free. Only zero needs no unit. Fails with ERROR_USAGE. */
MUST_CHECK bool units_parse(enum quantity quantity, const char *text, int64_t *out,
                            struct error *err);

/* In the largest unit that is exact. */
const char *units_format(struct arena *arena, enum quantity quantity, int64_t amount);
