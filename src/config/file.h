/* The settings file, in libconfig's syntax. */
#pragma once

#include "config/settings.h"

/* Assigns each setting of the request's file. Fails with ERROR_USAGE. */
MUST_CHECK bool settings_read_file(struct settings *settings,
                                   const struct settings_request *request, struct error *err);
