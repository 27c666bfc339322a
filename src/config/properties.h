/* A Kafka output's `properties` and `property_files`: [ "security.protocol=ssl" ], or since a name
 * in libconfig can hold no dot, { security_protocol = "ssl"; }. */
#pragma once

#include "config/outputs.h"

/* Adds to the output's properties, and returns them to show, with secrets hidden; or NULL and
 * ERROR_USAGE. With `in_files` each value is the path of a file that holds it. */
json_t *properties_read(const struct outputs_context *context, const config_setting_t *node,
                        bool in_files, struct output *output, struct error *err);
