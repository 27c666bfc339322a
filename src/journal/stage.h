/* The rows of copies that are not published. model/journal.h has the contracts.
 *
 * A range is copy-EPOCH-NUMBER.part while it is written, and then .rows. Its first frame is padded,
 * to leave room for the header that adopts it. copy-EPOCH.done lists a finished copy's ranges. */
#pragma once

#include "journal/writer.h"

enum {
    STAGE_HEADER_BYTES = 4096,
};

bool stage_resume(struct journal *journal, uint64_t epoch, const uint64_t *numbers, size_t count,
                  struct error *err);
struct journal_stage *stage_open(struct journal *journal, uint64_t epoch, uint64_t number,
                                 struct schema *schema, struct error *err);
bool stage_row(struct journal_stage *stage, const struct value *row, struct error *err);
bool stage_end(struct journal_stage *stage, struct error *err);
void stage_abandon(struct journal_stage *stage);
bool stage_finish(struct journal *journal, uint64_t epoch, struct error *err);
bool stage_sweep(struct journal_writer *writer, const uint64_t *epochs, size_t epoch_count,
                 struct error *err);

/* Removes the files of every epoch up to `highest` but those kept. */
MUST_CHECK bool stage_remove(const struct folder *folder, const uint64_t *kept, size_t kept_count,
                             uint64_t highest, struct error *err);

/* adopt.c */
bool stage_adopt(struct journal_writer *writer, uint64_t epoch, const struct event *pattern,
                 staged_editor *edit, void *context, uint64_t *next, bool *done, struct error *err);

/* The name of a finished copy's range at this index, if there is one, and how many it has. */
MUST_CHECK bool stage_find_range(const struct folder *folder, uint64_t epoch, uint64_t index,
                                 struct file_name *name, uint64_t *count, struct error *err);

/* Pads a first frame that is no larger than STAGE_HEADER_BYTES to that size, and seals it. */
struct span stage_seal_header(struct buffer *frame);

/* Turns ERROR_MISSING and ERROR_DATA into ERROR_STALE. Returns false. */
bool stage_fail(struct error *err);
