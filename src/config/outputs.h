/* The `outputs` setting: a list of groups, which only the file can give. */
#pragma once

#include <jansson.h>
#include <libconfig.h>

#include "model/output.h"

struct outputs_context {
    struct arena *arena;
    const char *file;
    const char *directory; /* put before a relative path; or NULL */
    /* Without it no url_file or secret is read, and only the outputs' names are reliable. */
    bool reads_secrets;
};

/* Returns the outputs to show. NULL and ERROR_USAGE, naming the file and line, for a bad one. */
json_t *outputs_read(const struct outputs_context *context, const config_setting_t *list,
                     struct outputs *out, struct error *err);
