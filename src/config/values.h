/* Parsers of single values, shared by the settings and the rules. Each fills its field and returns
 * the value to show, or fails with NULL and ERROR_USAGE. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/names.h"

/* A copy without the white space around it. NULL if it is empty or not UTF-8. */
const char *values_text(struct arena *arena, const char *text, struct error *err);

/* `choices` ends with NULL. */
json_t *values_choice(struct arena *arena, const char *const *choices, const char *text,
                      int64_t *field, struct error *err);

/* Names of at most `max_bytes` each, with repeats dropped by `equal`. */
json_t *values_names(struct arena *arena, struct names given, size_t max_bytes,
                     bool (*equal)(const char *, const char *), struct names *field,
                     struct error *err);

/* A name with some of the placeholders, which end with NULL. They are put in lower case. */
json_t *values_template(struct arena *arena, const char *const *placeholders, const char *text,
                        const char **field, struct error *err);

/* An http or https URL. All of it is a secret. */
json_t *values_webhook(struct arena *arena, const char *text, const char **field,
                       struct error *err);

/* The text of a file that holds a URL, without the white space around it. */
const char *values_url_file(struct arena *arena, const char *file, struct error *err);

/* A relative path starts at `directory`, which ends with a slash or is NULL. */
const char *values_path(struct arena *arena, const char *directory, const char *text);
