/* One column's value in one row, the same whether it came from a log or from a copy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "model/calendar.h"

/* A column's type, and how a present value of it is held. The numbers are stored. */
enum type {
    TYPE_INT16,     /* VALUE_INT */
    TYPE_INT32,     /* VALUE_INT */
    TYPE_INT64,     /* VALUE_INT */
    TYPE_UINT64,    /* VALUE_INT, the same 64 bits */
    TYPE_DECIMAL,   /* VALUE_BYTES: "-12.50" (see column.precision), "NaN", "[-]Infinity" */
    TYPE_FLOAT,     /* VALUE_REAL, widened exactly */
    TYPE_DOUBLE,    /* VALUE_REAL */
    TYPE_BIT,       /* VALUE_INT: the low `precision` bits */
    TYPE_TEXT,      /* VALUE_BYTES: UTF-8, which may hold U+0000 */
    TYPE_BYTES,     /* VALUE_BYTES */
    TYPE_DATE,      /* VALUE_INT: days since 1970, or VALUE_BAD_DATE */
    TYPE_DATETIME,  /* VALUE_INT: microseconds since 1970 in no zone, or VALUE_BAD_DATE */
    TYPE_TIMESTAMP, /* VALUE_INT: microseconds since 1970 UTC, or VALUE_BAD_DATE */
    TYPE_TIME,      /* VALUE_INT: signed microseconds */
    TYPE_JSON,      /* VALUE_BYTES: the source's own text, in UTF-8 */
    TYPE_GEOMETRY,  /* VALUE_BYTES: little-endian EWKB */
    TYPE_VECTOR,    /* VALUE_BYTES: little-endian 32-bit floats */
    TYPE_BOOLEAN,   /* VALUE_INT: 0 or 1 */
    TYPE_NATIVE,    /* VALUE_BYTES: PostgreSQL's text for a value of column.native_type */
    TYPE_COUNT,
};

/* Reals may be NaN or infinite. TYPE_DATE, TYPE_DATETIME and TYPE_TIMESTAMP may be BC, or one of
 * these two. Times from the year 294247 on wrap round to far below any other: see calendar.h. */
#define VALUE_INFINITY INT64_MAX
#define VALUE_MINUS_INFINITY INT64_MIN

enum value_kind {
    VALUE_NULL,
    VALUE_ABSENT, /* The log left it out. It is unchanged or unknown, never NULL. */
    VALUE_INT,
    VALUE_REAL,
    VALUE_BYTES,
    VALUE_BAD_DATE, /* No such day. `integer` tells them apart, and is 0 for the all-zero date. */
};

struct value {
    enum value_kind kind;
    uint32_t size;
    union {
        int64_t integer;
        double real;
        const uint8_t *bytes; /* borrowed; no NUL follows */
    };
};

struct civil_time {
    unsigned year, month, day, hour, minute, second, microsecond;
};

static inline struct value value_int(int64_t integer)
{
    return (struct value){.kind = VALUE_INT, .integer = integer};
}

static inline struct value value_real(double real)
{
    return (struct value){.kind = VALUE_REAL, .real = real};
}

static inline struct value value_bytes(const void *bytes, size_t size)
{
    return (struct value){.kind = VALUE_BYTES, .size = (uint32_t)size, .bytes = bytes};
}

/* Of a VALUE_BYTES value. */
static inline struct span value_span(const struct value *value)
{
    return (struct span){value->bytes, value->size};
}

static inline bool type_has_date(enum type type)
{
    return type == TYPE_DATE || type == TYPE_DATETIME || type == TYPE_TIMESTAMP;
}

/* Of a value whose type has a date. */
static inline bool value_is_infinite(const struct value *value)
{
    return value->kind == VALUE_INT &&
           (value->integer == VALUE_INFINITY || value->integer == VALUE_MINUS_INFINITY);
}

/* Of a present TYPE_DECIMAL value: false for NaN and the infinities. */
static inline bool value_is_finite_decimal(const struct value *value)
{
    return value->size == 0 || value->bytes[value->size - 1] <= '9';
}

/* A TYPE_DATE, TYPE_DATETIME or TYPE_TIMESTAMP value, in the proleptic Gregorian calendar. */
struct value value_from_civil(enum type type, const struct civil_time *time);

/* The way back, from a finite value: its day, also if there is no such, and the time in it. */
struct day value_day(enum type type, const struct value *value, uint64_t *time_us);

/* False for a NULL row. */
bool value_any_absent(const struct value *row, size_t count);

/* One form for equal numbers: 0 for -0, and a decimal with no zeros at the end of its fraction. */
struct value value_fold(enum type type, struct value value);

/* Bit for bit. */
bool value_equal(const struct value *a, const struct value *b);
