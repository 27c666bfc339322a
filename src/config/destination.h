/* An output's URL: which kind of service it names, and where. */
#pragma once

#include <jansson.h>

#include "model/output.h"

/* Sets the output's kind, url and arn, and returns the URL to show. NULL and ERROR_USAGE, quoting
 * no part of the text, if it is of no known form. */
json_t *destination_parse(struct arena *arena, const char *text, struct output *output,
                          struct error *err);
