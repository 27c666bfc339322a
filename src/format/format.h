/* Events as consumers get them. No I/O. A formatter is used by one thread at a time. */
#pragma once

#include "model/event.h"
#include "model/output.h"

struct formatted {
    struct span key;  /* of the row, in the format; its bytes are NULL if there is none */
    struct span body; /* with no newline; its bytes are NULL if the format has no such event */
    bool tombstone;   /* on a compacted topic, the key with no body is to follow */
};

struct formatter;

/* Borrows the stream's name. */
struct formatter *formatter_new(enum format format, const char *stream);
void formatter_free(struct formatter *formatter); /* accepts NULL */

/* Valid until the next call. One event always gives the same bytes. */
struct formatted format_event(struct formatter *formatter, const struct event *event);

/* The same with no values outside the key, and marked "oversize". */
struct formatted format_key_only(struct formatter *formatter, const struct event *event);

bool format_is_text(enum format format);
