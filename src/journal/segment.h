/* A file of events: a header, and frames of entries. It is named by its first sequence. The staged
 * rows of a copy have the same form, so that a new header makes a segment of them. */
#pragma once

#include "journal/entry.h"
#include "journal/frame.h"
#include "journal/head.h"

struct segment_header {
    uint64_t journal_id;
    struct journal_end before; /* the journal's end when it was made */
    int64_t made_us;
    uint64_t rows; /* both 0 unless it was staged */
    uint64_t staged_bytes;
};

struct file_name segment_name(uint64_t first);

/* The first sequences of the folder's segments, in order. */
MUST_CHECK bool segment_list(const struct folder *folder, struct arena *arena, uint64_t **out,
                             size_t *count, struct error *err);

/* Begins the first frame. Entries may follow the header in it. */
void segment_begin(const struct segment_header *header, struct buffer *frame);

/* Reads the first frame, and leaves *rest at what follows the header in it. */
MUST_CHECK bool segment_read_header(const struct file *file, struct buffer *frame,
                                    struct segment_header *out, struct cursor *rest,
                                    struct error *err);

/* The same by name, with the file's facts, which are filled even if the header is damaged. */
MUST_CHECK bool segment_examine(const struct folder *folder, uint64_t first,
                                struct segment_header *header, struct file_facts *facts,
                                struct error *err);

/* Writes one. A zeroed one is closed. */
struct appender {
    struct file file;
    struct entry_writer entries;
    struct buffer frame;
    uint64_t written;
    uint64_t handed; /* to the disk, without waiting for it */
};

/* Makes the file, and writes its first frame. */
MUST_CHECK bool appender_open(struct appender *appender, const struct folder *folder,
                              const char *name, struct span first_frame, struct error *err);
void appender_close(struct appender *appender); /* drops what is not written */

MUST_CHECK bool appender_add(struct appender *appender, const struct event *event, int64_t version,
                             struct span rows, struct error *err);
MUST_CHECK bool appender_sync(struct appender *appender, struct error *err);

static inline uint64_t appender_size(const struct appender *appender)
{
    size_t held = appender->frame.size;
    return appender->written + (held > FRAME_PREFIX_BYTES ? held : 0);
}
