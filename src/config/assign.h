/* Turns one setting's text into its field, wherever the text came from. */
#pragma once

#include "config/table.h"

struct assignment {
    const struct setting *setting;
    const char **texts; /* one, or for a list any number */
    size_t text_count;
    const char *origin;    /* NULL for a default */
    const char *directory; /* put before a relative path; or NULL */
    const struct url_scheme *schemes;
};

/* Fills the setting's field in `fields`, and returns the value to show; or NULL and ERROR_USAGE. */
json_t *assignment_parse(struct arena *arena, const struct assignment *assignment, void *fields,
                         struct error *err);

/* Records a setting's value for reports, and takes the reference to it. */
void settings_show(struct settings *settings, const struct setting *setting, json_t *shown,
                   const char *origin);

/* Replaces any earlier value. Fails with ERROR_USAGE, naming the origin and the setting. */
MUST_CHECK bool settings_assign(struct settings *settings, const struct assignment *assignment,
                                struct error *err);
