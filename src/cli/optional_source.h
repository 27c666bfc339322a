/* The source, for a command that can do without. Its secrets are read apart from the other
 * settings, so that someone who may not see them gets the rest. */
#pragma once

#include "cli/command.h"
#include "cli/servers.h"

/* It must not be moved. */
struct optional_source {
    struct settings settings;
    struct servers servers;
};

/* No I/O but to files. NULL if none is given, or its settings are bad. Close it either way. */
struct source *optional_source_open(struct optional_source *optional,
                                    const struct invocation *invocation, struct error *err);
void optional_source_close(struct optional_source *optional);
