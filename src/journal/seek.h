/* Finds the segment in which a start lies, by names and headers alone. */
#pragma once

#include "journal/head.h"
#include "journal/reader.h"

/* The sequence of an event before the start, less than a segment away. For a start by sequence, at
 * the oldest or at the end, it is the one just before. ERROR_GAP if the start has expired. */
MUST_CHECK bool seek_start(const struct folder *folder, const struct head *head,
                           struct journal_start start, uint64_t *passed, struct error *err);

/* The first sequence of the segment that should hold this one, or the sequence itself. */
MUST_CHECK bool seek_segment(const struct folder *folder, uint64_t sequence, uint64_t *first,
                             struct error *err);

/* ERROR_GAP, for a reader that needs this sequence. Returns false. */
bool seek_expired(const struct folder *folder, const struct head *head, uint64_t sequence,
                  struct error *err);

/* Adds the hint of how to go on after a segment that cannot be read. Returns false. */
bool seek_advise(const struct folder *folder, uint64_t sequence, struct error *err);
