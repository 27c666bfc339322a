/* Where a journal ends: as its folder's `head` has it for readers, and as a mark has it. */
#pragma once

#include "journal/folder.h"
#include "model/journal.h"

struct journal_end {
    uint64_t last;      /* sequence; 0 before the first event */
    int64_t version;    /* the last event's */
    int64_t latest_us;  /* the highest commit time so far */
    uint64_t segment;   /* that has the last event, by its first sequence; or 0 */
    int64_t segment_us; /* when that was made, which tells it from another of its name */
    uint64_t offset;    /* in it */
};

struct head {
    uint64_t id;
    uint64_t first;         /* the oldest sequence that is kept, or end.last + 1 */
    struct journal_end end; /* confirmed */
};

/* ERROR_MISSING if there is no journal. */
MUST_CHECK bool head_read(const struct folder *folder, struct head *out, struct error *err);

/* In place, and not synced. */
MUST_CHECK bool head_write(const struct file *file, const struct head *head, struct error *err);

/* A mark is the state and then the end. */
void mark_pack(const struct journal_state *state, const struct journal_end *end,
               struct buffer *out);
MUST_CHECK bool mark_unpack(struct span mark, struct head *out, struct error *err);

/* ERROR_MISSING, for people. Returns false. */
bool journal_is_missing(const char *dir, struct error *err);
