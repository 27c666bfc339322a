/* How far one output has got. The journal keeps every event after its cursor. A new output starts
 * at the oldest event that is kept, and so does each when the journal is replaced. */
#pragma once

#include "journal/reader.h"

/* The right to send for an output. Used by one thread at a time. */
struct journal_cursor;

/* ERROR_MISSING if there is no journal yet, and ERROR_BUSY while someone else has it open. */
struct journal_cursor *journal_cursor_open(const char *dir, const char *output, struct error *err);
void journal_cursor_close(struct journal_cursor *cursor); /* accepts NULL */

/* A new reader of the events after the cursor, for the caller to close. Get another after any
 * failure to read, and after a move. ERROR_GAP if some of them have expired. */
struct journal_reader *journal_cursor_read(struct journal_cursor *cursor, struct error *err);

/* Whether it was moved since journal_cursor_read. One small read. */
bool journal_cursor_moved(struct journal_cursor *cursor);

/* Notes that all up to this sequence is delivered, unless it was moved meanwhile. One small write,
 * which survives a kill; a power cut may take it back, and events are then sent again. */
MUST_CHECK bool journal_cursor_store(struct journal_cursor *cursor, uint64_t delivered,
                                     struct error *err);

/* Why the output cannot deliver, for the next mark; NULL once it can. Free if it is unchanged. */
void journal_cursor_set_trouble(struct journal_cursor *cursor, const char *text);

/* These two work from any process, whether or not the cursor is open. */

MUST_CHECK bool journal_cursor_peek(const char *dir, const char *output, uint64_t *delivered,
                                    struct error *err);

/* Durable. Take the id and `delivered` from a reader that was just opened at the place: see
 * journal_reader_passed. ERROR_GAP if the place has expired since. */
MUST_CHECK bool journal_cursor_move(const char *dir, const char *output, uint64_t journal_id,
                                    uint64_t delivered, struct error *err);
