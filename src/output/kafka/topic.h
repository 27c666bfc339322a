/* The names of topics. Users' topics depend on them, so they never change between releases. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "model/schema.h"

/* A pattern is text with {stream}, {db} and {table}. NULL stands for "{stream}.{db}.{table}". */
MUST_CHECK bool topic_validate(const char *pattern, struct error *err);

/* Replaces `out` with a name that Kafka takes. A part that had to be changed ends with a hash of
 * what it was, so that it stays distinct. The pattern is a valid one. */
void topic_name(const char *pattern, const char *stream, struct table_name table,
                struct buffer *out);
