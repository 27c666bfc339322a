/* A row as a map from column names to values, each in its format's encoding. */
#pragma once

#include "format/writer.h"
#include "model/schema.h"

/* Adds the value to the map under `name`, or leaves it out. */
typedef void cell_writer(struct nest *map, const char *name, const struct column *column,
                         const struct value *value);

struct row_style {
    cell_writer *cell;
    bool key_only; /* and then in the key's order */
};

/* A NULL row is null. */
void row_write(struct writer *writer, const struct schema *schema, const struct value *row,
               struct row_style style);

/* One element of a TYPE_VECTOR value. */
static inline float cell_float(const uint8_t *bytes)
{
    union {
        uint32_t bits;
        float real;
    } element;
    memcpy(&element, bytes, sizeof element);
    element.bits = le32toh(element.bits);
    return element.real;
}
