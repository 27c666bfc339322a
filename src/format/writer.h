/* Writes one document as JSON or as MessagePack, straight into a buffer: a tree for each row would
 * cost several times what capturing it does. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Zeroed, it writes JSON. */
struct writer {
    bool packed; /* MessagePack */
    struct buffer out;
    struct buffer scratch; /* for callers, to build one value's text or bytes */
    struct arena arena;    /* for callers, until the next document */
};

/* A map or a list that is being written. It has fewer than 2^32 members. */
struct nest {
    struct writer *writer;
    bool is_map;
    size_t start;
    size_t count;
};

/* Starts the next document. */
void writer_clear(struct writer *writer);
void writer_free(struct writer *writer);

struct nest writer_map(struct writer *writer);
struct nest writer_list(struct writer *writer);
void nest_end(struct nest *nest);

/* Each begins a member, and returns the writer for its one value. */
struct writer *nest_field(struct nest *map, const char *name);
struct writer *nest_item(struct nest *list);

void writer_null(struct writer *writer);
void writer_bool(struct writer *writer, bool truth);
void writer_int(struct writer *writer, int64_t number);
void writer_unsigned(struct writer *writer, uint64_t number);

/* In JSON: the fewest digits that read back, always with a point or an exponent; or the strings
 * "NaN", "Infinity" and "-Infinity". */
void writer_double(struct writer *writer, double number);
void writer_float(struct writer *writer, float number);

/* What is not UTF-8 becomes U+FFFD. A NULL string is null. */
void writer_text(struct writer *writer, struct span text);
void writer_string(struct writer *writer, const char *text);

/* In JSON: base64. */
void writer_bytes(struct writer *writer, struct span bytes);

/* Empties the scratch buffer, and returns it. */
struct buffer *writer_scratch(struct writer *writer);
