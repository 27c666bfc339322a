/* Reads a journal's confirmed events in order, from any process, beside its writer or without one.
 * A reader is used by one thread at a time. */
#pragma once

#include "base/stop.h"
#include "model/event.h"

enum journal_from {
    JOURNAL_FROM_START,    /* the oldest event that is kept */
    JOURNAL_FROM_END,      /* what is confirmed from now on */
    JOURNAL_FROM_SEQUENCE, /* the first event at or above `value` */
    JOURNAL_FROM_VERSION,  /* the same */
    JOURNAL_FROM_TIME,     /* the first that was committed at or after `value`, in microseconds */
};

struct journal_start {
    enum journal_from from;
    int64_t value;
};

/* "start", "end", a version, or an ISO 8601 time. ERROR_USAGE for anything else. */
MUST_CHECK bool journal_start_parse(const char *text, struct journal_start *out, struct error *err);

struct journal_reader;

/* ERROR_MISSING if there is no journal yet, and ERROR_GAP if events from the start on have expired.
 * `mark` is empty, or a checkpoint's: what it covers is read too, though its writer was stopped
 * before it could confirm it. */
struct journal_reader *journal_reader_open(const char *dir, struct journal_start start,
                                           struct span mark, struct error *err);
void journal_reader_close(struct journal_reader *reader); /* accepts NULL */

/* Whether the journal has synced events that are not confirmed, so that a mark may show more. */
bool journal_has_unconfirmed(const char *dir);

/* Sets *out to the next event, valid until the next call, or to NULL if there is none yet. Its
 * schema stays the same object for as long as it is the same within a segment. ERROR_DATA names the
 * file and offset of damage, and ERROR_GAP means that the journal expired or was replaced under
 * the reader. */
MUST_CHECK bool journal_read(struct journal_reader *reader, const struct event **out,
                             struct error *err);

/* The sequence of the last event that was read, or that lies before the start. */
uint64_t journal_reader_passed(const struct journal_reader *reader);
uint64_t journal_reader_id(const struct journal_reader *reader);

/* Returns when more may be confirmed, at the time-out, or at a stop. It does not poll. */
void journal_reader_wait(struct journal_reader *reader, int64_t timeout_ms, struct stop *stop);
