/* How the outputs' tables and rules fit the source, for check-my-server and the start of a run. */
#pragma once

#include "base/map.h"
#include "model/output.h"
#include "model/source.h"
#include "shape/shape.h"

/* `stream` is what shapes the source's tables before they reach the journal. A finding refuses a
 * run only where a rule's table seems misspelt, so that its columns would be sent. If any output
 * needs the exam, `present` becomes the set of the tables that it covered, by table_name_key. */
void outputs_examine(const struct outputs *outputs, const char *journal_dir, struct source *source,
                     const struct shape_options *stream, struct stop *stop, struct map *present,
                     struct report *report);

/* Whether the output must not send before it has been examined. */
bool output_needs_exam(const struct output *output);
