/* The differences that a partial JSON update logs in place of the new document. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Each difference takes a pass over the document; this bounds the sum for one value. */
#define JSON_DIFF_MAX_WORK_BYTES (UINT64_C(1) << 30)

/* Changes `document`, which json_to_text wrote, to what that would write for the new one.
 * ERROR_DATA for damaged bytes; ERROR_STALE if a difference does not fit, or past a limit. */
MUST_CHECK bool json_diff_apply(struct buffer *document, struct span differences,
                                unsigned server_version, struct error *err);
