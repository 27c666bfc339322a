/* What a table map says of each column. */
#pragma once

#include "mysql/binlog/logged_type.h"
#include "mysql/binlog/table_map.h"

struct logged_column {
    uint8_t type; /* enum logged_type */
    bool nullable;
    bool compressed;    /* then `type` is the plain one */
    uint8_t size_bytes; /* a value follows its size, which takes this many bytes; or 0 */
    uint8_t precision;  /* DECIMAL: digits. BIT: bits. */
    uint8_t scale;      /* DECIMAL, and the time types: digits after the point. */
    uint16_t size;      /* of every value; for CHAR and VARCHAR, of the longest */

    /* Optional metadata. */
    unsigned collation;  /* 0 if not logged */
    struct span name;    /* bytes is NULL if not logged */
    struct span *labels; /* in the column's charset; NULL if not logged */
    size_t label_count;
};

/* Borrows from the map and from an arena. */
struct layout {
    struct logged_column *columns;
    size_t column_count;
    struct span signs; /* from the top bit on, 1 for each unsigned number; empty if not logged */
};

/* ERROR_STALE for a type whose values cannot be read; ERROR_DATA for damaged bytes. */
MUST_CHECK bool layout_parse(const struct binlog_format *format, struct span bytes,
                             struct arena *arena, struct layout *out, struct error *err);

/* In the bitmaps of table maps and rows, the lowest bit comes first. */
static inline bool bitmap_has(const uint8_t *bitmap, size_t bit)
{
    return bitmap[bit / 8] >> (bit % 8) & 1;
}

static inline size_t bitmap_size(size_t bits)
{
    return (bits + 7) / 8;
}
