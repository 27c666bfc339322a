/* Runs a profile's credential_process. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/stop.h"

/* Adds to `out` what the shell command prints. Its standard error is dropped, since that may hold
 * a secret. It is killed, with its children, at the time-out or the stop. */
MUST_CHECK bool aws_process_run(const char *command, int64_t timeout_ms, struct stop *stop,
                                struct buffer *out, struct error *err);
