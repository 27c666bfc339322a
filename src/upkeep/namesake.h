/* A stream's name is all that ties it to its state and its slot, and two streams may be given one.
 */
#pragma once

#include "model/sink.h"

/* Adds a failure if the stream's start would take another's slot or state. A server that does not
 * answer is left to its own checks. */
void namesake_check(struct source *source, struct sink *sink, const char *stream, struct stop *stop,
                    struct report *report);
