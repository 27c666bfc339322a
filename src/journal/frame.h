/* Every stored byte is in a frame: the MessagePack array [CRC-32, bin], in fixed widths.
 *
 *     0x92  0xce CRC(4)  0xc6 SIZE(4)  payload
 *
 * The checksum covers the payload. */
#pragma once

#include "journal/folder.h"
#include "model/pack.h"

enum {
    JOURNAL_FORMAT = 1,
    FRAME_PREFIX_BYTES = 11,
    FRAME_PADDING = 0xc0, /* nil */
};

#define FRAME_MAX_BYTES UINT32_MAX

/* Empties the buffer but for the prefix's room. The payload is added after it. */
void frame_begin(struct buffer *frame);

/* Fills the prefix in. */
struct span frame_seal(struct buffer *frame);

static inline struct cursor frame_payload(const struct buffer *frame)
{
    return (struct cursor){frame->bytes + FRAME_PREFIX_BYTES, frame->size - FRAME_PREFIX_BYTES};
}

/* Replaces `frame` with the one at `offset`, which must end by `limit`. ERROR_DATA if it does not,
 * or if it is damaged. */
MUST_CHECK bool frame_read(const struct file *file, uint64_t offset, uint64_t limit,
                           struct buffer *frame, struct error *err);

/* ERROR_DATA, with the place. Returns false. */
bool frame_damaged(const struct file *file, uint64_t offset, const char *why, struct error *err);

/* ERROR_SETUP unless this program reads the format. */
MUST_CHECK bool frame_check_format(const struct file *file, uint64_t format, struct error *err);

/* A small frame that holds one array, and that another process may be overwriting. */
struct slot {
    struct buffer frame;
    msgpack_zone *zone;
    struct fields fields;
    bool ok; /* the fields' */
};

/* ERROR_MISSING if it was never written. Free the slot either way. */
MUST_CHECK bool slot_read(struct slot *slot, const struct file *file, uint64_t offset, size_t room,
                          struct error *err);
void slot_free(struct slot *slot);

/* Seals the frame, writes it and frees it. */
MUST_CHECK bool slot_write(const struct file *file, uint64_t offset, struct buffer *frame,
                           struct error *err);
