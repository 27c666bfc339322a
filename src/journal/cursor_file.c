#include "journal/cursor_file.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/utf8.h"
#include "journal/frame.h"

enum {
    SLOT_BYTES = 512, /* one sector */
    SENDER_AT = 0,
    MOVE_AT = SLOT_BYTES,
    TROUBLE_AT = 2 * SLOT_BYTES,
    TROUBLE_BYTES = 4 * SLOT_BYTES,
    NAME_MAX_BYTES = 200,
};

bool cursor_file_open(struct file *file, const struct folder *folder, const char *output, int flags,
                      struct error *err)
{
    struct file_name name;
    *file = (struct file){0};
    if (strchr(output, '/') || strlen(output) > NAME_MAX_BYTES)
        return error_set(err, ERROR_USAGE, "an output's name has a \"/\" or over %d bytes",
                         NAME_MAX_BYTES);
    snprintf(name.text, sizeof name.text, CURSOR_PREFIX "%s" CURSOR_SUFFIX, output);
    return file_open(file, folder, name.text, flags, err);
}

/* Zeroed if there is none. Losing a place only sends events again. */
static bool read_place(const struct file *file, uint64_t offset, struct place *out,
                       struct error *err)
{
    struct slot slot;
    bool ok = slot_read(&slot, file, offset, SLOT_BYTES, err);
    if (ok) {
        out->journal_id = fields_unsigned(&slot.fields, UINT64_MAX);
        out->delivered = fields_unsigned(&slot.fields, INT64_MAX - 1);
        out->move = fields_unsigned(&slot.fields, INT64_MAX);
    }
    if (!ok || !slot.ok)
        *out = (struct place){0};
    slot_free(&slot);
    return ok || err->kind == ERROR_MISSING || err->kind == ERROR_DATA;
}

static bool write_place(const struct file *file, uint64_t offset, struct place place,
                        struct error *err)
{
    struct buffer frame = {0};
    msgpack_packer packer = pack_into(&frame);
    frame_begin(&frame);
    msgpack_pack_array(&packer, 3);
    msgpack_pack_uint64(&packer, place.journal_id);
    msgpack_pack_uint64(&packer, place.delivered);
    msgpack_pack_uint64(&packer, place.move);
    return slot_write(file, offset, &frame, err);
}

bool cursor_file_read(const struct file *file, const struct head *head, struct place *out,
                      bool *is_stored, struct error *err)
{
    struct place moved;
    if (!read_place(file, SENDER_AT, out, err) || !read_place(file, MOVE_AT, &moved, err))
        return false;
    if (moved.move != out->move)
        *out = moved;
    if (is_stored)
        *is_stored = out->journal_id == head->id;
    if (out->journal_id != head->id)
        *out = (struct place){head->id, head->first - 1, moved.move};
    return true;
}

uint64_t cursor_file_last_move(const struct file *file)
{
    struct place moved;
    struct error ignored;
    return read_place(file, MOVE_AT, &moved, &ignored) ? moved.move : 0;
}

bool cursor_file_store(const struct file *file, struct place place, struct error *err)
{
    return write_place(file, SENDER_AT, place, err);
}

bool cursor_file_move(const struct file *file, uint64_t journal_id, uint64_t delivered,
                      struct error *err)
{
    struct place seen;
    if (!read_place(file, SENDER_AT, &seen, err))
        return false;
    uint64_t last = cursor_file_last_move(file);
    struct place place = {journal_id, delivered, (last > seen.move ? last : seen.move) + 1};
    return write_place(file, MOVE_AT, place, err) && file_sync(file, err) &&
           folder_sync(file->folder, err);
}

bool cursor_file_set_trouble(const struct file *file, const char *text, struct error *err)
{
    char shortened[TROUBLE_BYTES - 32];
    snprintf(shortened, sizeof shortened, "%s", text ? text : "");
    struct buffer frame = {0};
    msgpack_packer packer = pack_into(&frame);
    frame_begin(&frame);
    msgpack_pack_array(&packer, 1);
    pack_text(&packer, text ? shortened : NULL);
    return slot_write(file, TROUBLE_AT, &frame, err);
}

bool cursor_file_mend(const struct file *file, struct error *err)
{
    static const uint8_t blank[FRAME_PREFIX_BYTES];
    for (uint64_t at = SENDER_AT; at <= TROUBLE_AT; at += SLOT_BYTES) {
        struct slot slot;
        bool ok = slot_read(&slot, file, at, at == TROUBLE_AT ? TROUBLE_BYTES : SLOT_BYTES, err);
        slot_free(&slot);
        if (ok || err->kind != ERROR_DATA)
            continue;
        if (at != TROUBLE_AT)
            log_warn("%s; its output may send the events that are kept again", err->message);
        if (!file_write(file, at, (struct span){blank, sizeof blank}, err))
            return false;
    }
    return true;
}

bool cursor_file_report(const struct file *file, const struct head *head, uint64_t last,
                        struct arena *arena, struct output_state *out, struct error *err)
{
    struct place place;
    if (!cursor_file_read(file, head, &place, NULL, err))
        return false;
    out->delivered = place.delivered < last ? place.delivered : last;
    out->pending_events = last - out->delivered;

    struct slot slot;
    struct error ignored;
    out->error = NULL;
    if (slot_read(&slot, file, TROUBLE_AT, TROUBLE_BYTES, &ignored)) {
        char *text = utf8_mend(fields_optional_text(&slot.fields, arena));
        out->error = arena_strdup(arena, text);
        free(text);
    }
    slot_free(&slot);
    return true;
}
