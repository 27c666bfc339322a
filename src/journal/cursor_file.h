/* The file of an output's cursor. Its sender and `replay` each write a slot of their own, so
 * neither waits for the other: a move holds until the sender's slot shows that it was seen. */
#pragma once

#include "journal/head.h"

struct place {
    uint64_t journal_id;
    uint64_t delivered;
    uint64_t move; /* a number that each move changes */
};

/* With open(2)'s flags. */
MUST_CHECK bool cursor_file_open(struct file *file, const struct folder *folder, const char *output,
                                 int flags, struct error *err);

/* The place in force. One that was never stored, is damaged or is another journal's is the oldest
 * event that is kept, for which *is_stored, if it is given, is false. */
MUST_CHECK bool cursor_file_read(const struct file *file, const struct head *head,
                                 struct place *out, bool *is_stored, struct error *err);

/* The latest move's number, or 0. */
uint64_t cursor_file_last_move(const struct file *file);

/* For the sender. */
MUST_CHECK bool cursor_file_store(const struct file *file, struct place place, struct error *err);
MUST_CHECK bool cursor_file_set_trouble(const struct file *file, const char *text,
                                        struct error *err);

/* Durable. Hold the guard. */
MUST_CHECK bool cursor_file_move(const struct file *file, uint64_t journal_id, uint64_t delivered,
                                 struct error *err);

/* Blanks each damaged slot, with a warning. Hold the guard. */
MUST_CHECK bool cursor_file_mend(const struct file *file, struct error *err);

/* Fills all but the name, pending_bytes and pending_since_us, for a journal that ends at `last`. */
MUST_CHECK bool cursor_file_report(const struct file *file, const struct head *head, uint64_t last,
                                   struct arena *arena, struct output_state *out,
                                   struct error *err);
