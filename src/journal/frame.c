#include "journal/frame.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "base/mem.h"
#include "base/stop.h"

enum {
    SLOT_TRIES = 20,
};

void frame_begin(struct buffer *frame)
{
    frame->size = 0;
    buffer_extend(frame, FRAME_PREFIX_BYTES);
}

struct span frame_seal(struct buffer *frame)
{
    struct cursor payload = frame_payload(frame);
    uint32_t checksum = htobe32(libdeflate_crc32(0, payload.next, payload.left));
    uint32_t size = htobe32((uint32_t)payload.left);
    frame->bytes[0] = 0x92;
    frame->bytes[1] = 0xce;
    memcpy(frame->bytes + 2, &checksum, 4);
    frame->bytes[6] = 0xc6;
    memcpy(frame->bytes + 7, &size, 4);
    return buffer_span(frame);
}

static bool read_prefix(const struct buffer *frame, uint64_t *checksum, uint64_t *size)
{
    struct cursor in = {frame->bytes, frame->size};
    uint64_t opening = 0;
    uint8_t bin = 0;
    return cursor_be(&in, 2, &opening) && opening == 0x92ce && cursor_be(&in, 4, checksum) &&
           cursor_byte(&in, &bin) && bin == 0xc6 && cursor_be(&in, 4, size);
}

bool frame_damaged(const struct file *file, uint64_t offset, const char *why, struct error *err)
{
    return error_set(err, ERROR_DATA, "the journal file %s/%s is damaged at offset %" PRIu64 ": %s",
                     file->folder->path, file->name.text, offset, why);
}

bool frame_read(const struct file *file, uint64_t offset, uint64_t limit, struct buffer *frame,
                struct error *err)
{
    uint64_t checksum = 0;
    uint64_t size = 0;
    frame->size = 0;
    if (!file_read(file, offset, FRAME_PREFIX_BYTES, frame, err))
        return false;
    if (frame->size < FRAME_PREFIX_BYTES)
        return frame_damaged(file, offset, "the file is cut short", err);
    if (!read_prefix(frame, &checksum, &size))
        return frame_damaged(file, offset, "no frame starts there", err);
    if (offset + FRAME_PREFIX_BYTES + size > limit)
        return frame_damaged(file, offset, "the frame runs past the end", err);
    if (!file_read(file, offset + FRAME_PREFIX_BYTES, size, frame, err))
        return false;
    struct cursor payload = frame_payload(frame);
    if (payload.left < size)
        return frame_damaged(file, offset, "the file is cut short", err);
    return libdeflate_crc32(0, payload.next, payload.left) == checksum ||
           frame_damaged(file, offset, "the frame's checksum is wrong", err);
}

bool frame_check_format(const struct file *file, uint64_t format, struct error *err)
{
    if (format == JOURNAL_FORMAT)
        return true;
    error_set(err, ERROR_SETUP, "%s/%s has journal format %" PRIu64 ", and this tailrace reads %d",
              file->folder->path, file->name.text, format, JOURNAL_FORMAT);
    return error_hint(err, "Use the version of tailrace that wrote it.");
}

static bool is_blank(const struct buffer *frame)
{
    for (size_t i = 0; i < frame->size; i++)
        if (frame->bytes[i])
            return false;
    return true;
}

/* A read beside a write may see half of each, so it is repeated. A lock would let a reader that
 * is suspended stop the writer. */
bool slot_read(struct slot *slot, const struct file *file, uint64_t offset, size_t room,
               struct error *err)
{
    *slot = (struct slot){0};
    for (int tries = 1; !frame_read(file, offset, offset + room, &slot->frame, err); tries++) {
        if (err->kind == ERROR_DATA && is_blank(&slot->frame))
            err->kind = ERROR_MISSING;
        if (err->kind != ERROR_DATA || tries == SLOT_TRIES)
            return false;
        stop_sleep(NULL, tries / 2);
    }
    struct cursor payload = frame_payload(&slot->frame);
    slot->zone = mem_check(msgpack_zone_new(512));
    slot->fields = fields_open(&payload, slot->zone, &slot->ok);
    return true;
}

void slot_free(struct slot *slot)
{
    buffer_free(&slot->frame);
    msgpack_zone_free(slot->zone);
}

bool slot_write(const struct file *file, uint64_t offset, struct buffer *frame, struct error *err)
{
    bool ok = file_write(file, offset, frame_seal(frame), err);
    buffer_free(frame);
    return ok;
}
