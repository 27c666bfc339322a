/* The commented settings file that `init` writes. */
#pragma once

#include "config/settings.h"

/* The text of etc/tailrace.conf; the build defines it. */
extern const char template_text[];

/* Adds the template, with each override in place of its setting's example value. `settings` were
 * loaded from the same request. */
void template_fill(const struct settings_request *request, const struct settings *settings,
                   struct buffer *out);
