/* The writer's parts, for src/journal alone. model/journal.h has their contracts. */
#pragma once

#include "journal/backlog.h"
#include "journal/journal.h"
#include "journal/segment.h"

struct store {
    struct journal journal;
    struct journal_options options;
    struct arena arena;
};

static inline const struct journal_options *store_options(const struct journal *journal)
{
    return &((const struct store *)journal)->options;
}

/* A segment that is on disk. */
struct kept {
    struct waypoint start;
    int64_t last_written_us;
};

struct journal_writer {
    const struct journal_options *options;
    struct folder folder;
    struct file lock;
    struct file head_file;
    struct file *cursors; /* one for each output */

    /* Three ends, each at or after the one before. */
    struct head head;
    struct journal_end synced;
    struct journal_end end;
    int64_t asked_version; /* the last event's, before it was raised */

    struct appender segment; /* closed until an event needs it */
    uint64_t segment_bytes;  /* at which the next is begun */
    bool has_new_names;
    bool is_broken; /* after a failed write or sync nothing on disk can be trusted to be there */

    struct kept *kept;
    size_t kept_count;
    uint64_t bytes; /* up to `end`, counted from the oldest segment at the opening */
    uint64_t synced_bytes;
    bool is_full;

    struct backlog backlog;
    struct arena arena; /* for one call */
};

/* writer.c */
struct journal_writer *writer_open(struct journal *journal, struct span mark, bool give_up,
                                   struct error *err);
void writer_close(struct journal_writer *writer);
bool writer_append(struct journal_writer *writer, const struct event *event, struct span rows,
                   struct error *err);
bool writer_sync(struct journal_writer *writer, const char *position, struct buffer *mark,
                 struct error *err);
bool writer_confirm(struct journal_writer *writer, struct span mark, struct error *err);
bool writer_rollback(struct journal_writer *writer, struct error *err);
bool writer_has_failed(const struct journal_writer *writer);

/* Marks the writer as broken, and returns false. */
bool writer_fail(struct journal_writer *writer, struct error *err);

/* The version that the event gets if it is the next. */
int64_t writer_version(const struct journal_writer *writer, const struct event *event);

/* Syncs and closes the open segment, and gives the next one's header. */
MUST_CHECK bool writer_end_segment(struct journal_writer *writer, struct segment_header *next,
                                   struct error *err);

/* Moves the end into a new segment, and over `count` events after which that has `size` bytes. */
void writer_enter_segment(struct journal_writer *writer, const struct segment_header *header);
void writer_advance(struct journal_writer *writer, const struct event *event, uint64_t count,
                    uint64_t size);

/* recover.c: refuses before a folder is made where a missing one must be put back. */
MUST_CHECK bool writer_check_folder(struct journal_writer *writer, struct span mark,
                                    struct error *err);

/* Settles the head and the ends, and leaves on disk only what they cover. */
MUST_CHECK bool writer_recover(struct journal_writer *writer, struct span mark, bool give_up,
                               struct error *err);

/* Removes the segments before the head's first, and all that follows `end`. Hold the guard. */
MUST_CHECK bool writer_cut(struct journal_writer *writer, const struct journal_end *end,
                           struct error *err);

/* retention.c */
void writer_keep(struct journal_writer *writer, struct kept segment);
bool writer_make_room(struct journal_writer *writer, bool *has_room, struct error *err);

/* Up to the last sync, in the writer's arena. */
MUST_CHECK bool writer_report(struct journal_writer *writer, struct journal_state *out,
                              struct error *err);
