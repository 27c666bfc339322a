/* Single values as Debezium encodes them, for the two files that do so. */
#pragma once

#include "format/row.h"

enum {
    DEBEZIUM_MILLISECOND_SCALE = 3, /* a time with more digits is in microseconds */
    DEBEZIUM_WKB_POINT = 1,
};

/* Any value but an absent one. */
void debezium_value(struct writer *writer, const struct column *column, const struct value *value);

/* A present value of TYPE_NATIVE. */
void debezium_native(struct writer *writer, const struct column *column, struct span text);

/* Whether its values, or their elements, are strings. */
bool debezium_native_is_text(const struct column *column);

/* The text's digits and leading minus as one integer: big-endian two's complement, in the fewest
 * bytes. */
void debezium_digits(struct writer *writer, struct span text);

/* Plain WKB, with the SRID beside it, and a point's coordinates if they are asked for. */
void debezium_geometry(struct writer *writer, struct span ewkb, bool coordinates);
