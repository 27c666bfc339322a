/* The records of a transaction too large for memory, in a file with no name, which therefore
 * cannot outlive the process. It is written and read in runs of whole records. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct spill;

struct spill *spill_open(const char *dir, struct error *err);
void spill_close(struct spill *spill);

MUST_CHECK bool spill_write(struct spill *spill, struct span records, struct error *err);

/* The bytes of records held, and a cut back to fewer, at a record's boundary. */
uint64_t spill_size(const struct spill *spill);
void spill_truncate(struct spill *spill, uint64_t size);

/* Replaces `out` with the next run; it is empty after the last. */
MUST_CHECK bool spill_read(struct spill *spill, struct buffer *out, struct error *err);
