/* The journal in a folder. doc/journal-format.md describes its files. */
#pragma once

#include "model/journal.h"

struct journal_options {
    const char *dir;
    const char *stream;
    uint64_t max_bytes;
    int64_t keep_ms;
    const char *const *outputs; /* their names: only these hold events back */
    size_t output_count;
};

/* Copies the options, and does no I/O. */
struct journal *journal_new(const struct journal_options *options);

/* Makes the folder if it is not there, and notes whose it is. ERROR_SETUP if it is another
 * stream's. Opening a writer does this too. */
MUST_CHECK bool journal_claim(const char *dir, const char *stream, struct error *err);

/* Puts the name of the folder's stream, if it has one, into an empty buffer. */
MUST_CHECK bool journal_read_owner(const char *dir, struct buffer *stream, struct error *err);

/* ERROR_SETUP if the folder is another stream's. It changes nothing. */
MUST_CHECK bool journal_check_owner(const char *dir, const char *stream, struct error *err);

/* What the folder says now, which may be newer than any mark. It lists every output that has a
 * cursor, and leaves out max_bytes, full, position, pending_bytes and pending_since_us.
 * ERROR_MISSING if there is no journal. */
MUST_CHECK bool journal_inspect(const char *dir, struct arena *arena, struct journal_state *out,
                                struct error *err);

/* Removes the journal's own files, if there are any, and leaves the folder. ERROR_BUSY while an
 * agent writes it, and ERROR_SETUP if it is another stream's. */
MUST_CHECK bool journal_remove(const char *dir, const char *stream, struct error *err);
