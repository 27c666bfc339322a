/* Keeps a source's own scans and its FLUSH TABLES WITH READ LOCK apart. A flush that meets a
 * running scan times out, yet every other user of that table then waits until the scan ends.
 * Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/attributes.h"

struct flush_gate;

struct flush_gate *flush_gate_new(void);
void flush_gate_free(struct flush_gate *gate);

/* Any number of scans at a time. It waits for flushes, which are bounded. */
void flush_gate_enter_scan(struct flush_gate *gate);

/* Holds new scans back and waits for the running ones; false if they outlast the time. */
MUST_CHECK bool flush_gate_enter_flush(struct flush_gate *gate, int64_t timeout_ms);

/* After either. */
void flush_gate_leave(struct flush_gate *gate);
