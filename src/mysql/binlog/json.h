/* MySQL's binary JSON to the text that the server prints for it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    JSON_MAX_DEPTH = 128, /* MySQL allows 100 */
    JSON_MAX_TEXT_BYTES = 1024 * 1024 * 1024,
};

/* Adds the text as MySQL `server_version` (80402 for 8.4.2) prints it, except that the control
 * characters which 5.7 forgets to escape are escaped. ERROR_DATA for damaged bytes, and
 * ERROR_STALE past a limit. `depth` counts the containers that the text will be inside. */
MUST_CHECK bool json_to_text(struct span document, size_t depth, unsigned server_version,
                             struct buffer *out, struct error *err);
