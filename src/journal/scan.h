/* Reads the events of one segment or staged range, a frame at a time. */
#pragma once

#include "journal/segment.h"

/* A zeroed one is closed. */
struct scan {
    struct file file;
    struct segment_header header;
    struct file_facts facts; /* as it was opened */
    struct entry_reader decoder;
    uint64_t passed; /* the sequence of the last event, erased or not */

    struct buffer frame;
    uint64_t frame_at;
    uint64_t next_at;
    struct cursor rest; /* of the frame */

    struct entry entry; /* the last event's, */
    struct span bytes;  /* which lies here in the frame */
};

/* Close it either way. */
MUST_CHECK bool scan_open(struct scan *scan, const struct folder *folder, const char *name,
                          struct error *err);
void scan_close(struct scan *scan);

/* Sets *out to the next event, or to NULL at offset `limit`. Not while the guard is held. */
MUST_CHECK bool scan_next(struct scan *scan, uint64_t limit, const struct event **out,
                          struct error *err);
