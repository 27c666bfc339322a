#include "journal/head.h"

#include <fcntl.h>

#include "base/mem.h"
#include "journal/frame.h"

enum {
    HEAD_BYTES = 512, /* one sector, which a power cut does not tear */
};

static void pack_head(const struct head *head, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, 9);
    msgpack_pack_uint64(&packer, JOURNAL_FORMAT);
    msgpack_pack_uint64(&packer, head->id);
    msgpack_pack_uint64(&packer, head->first);
    msgpack_pack_uint64(&packer, head->end.last);
    msgpack_pack_int64(&packer, head->end.version);
    msgpack_pack_int64(&packer, head->end.latest_us);
    msgpack_pack_uint64(&packer, head->end.segment);
    msgpack_pack_int64(&packer, head->end.segment_us);
    msgpack_pack_uint64(&packer, head->end.offset);
}

/* From after the format's number. */
static bool unpack_head(struct fields *fields, struct head *out)
{
    out->id = fields_unsigned(fields, UINT64_MAX);
    out->first = fields_unsigned(fields, INT64_MAX);
    out->end.last = fields_unsigned(fields, INT64_MAX);
    out->end.version = fields_signed(fields);
    out->end.latest_us = fields_signed(fields);
    out->end.segment = fields_unsigned(fields, out->end.last);
    out->end.segment_us = fields_signed(fields);
    out->end.offset = fields_unsigned(fields, INT64_MAX);
    return *fields->ok && out->first >= 1 && out->first <= out->end.last + 1;
}

bool journal_is_missing(const char *dir, struct error *err)
{
    error_set(err, ERROR_MISSING, "there is no journal in %s", dir);
    return error_hint(err, "`tailrace run` starts one in journal.dir, on its own host.");
}

bool head_read(const struct folder *folder, struct head *out, struct error *err)
{
    struct file file;
    struct slot slot = {0};
    *out = (struct head){0};
    bool ok = file_open(&file, folder, FILE_HEAD, O_RDONLY, err) &&
              slot_read(&slot, &file, 0, HEAD_BYTES, err) &&
              frame_check_format(&file, fields_unsigned(&slot.fields, UINT64_MAX), err) &&
              (unpack_head(&slot.fields, out) || frame_damaged(&file, 0, "it names no end", err));
    slot_free(&slot);
    file_close(&file);
    if (!ok && err->kind == ERROR_MISSING)
        journal_is_missing(folder->path, err);
    else if (!ok && err->kind == ERROR_DATA)
        error_hint(err, "Restart `tailrace run`, which writes it again from the checkpoint.");
    return ok;
}

bool head_write(const struct file *file, const struct head *head, struct error *err)
{
    struct buffer frame = {0};
    frame_begin(&frame);
    pack_head(head, &frame);
    return slot_write(file, 0, &frame, err);
}

void mark_pack(const struct journal_state *state, const struct journal_end *end, struct buffer *out)
{
    out->size = 0;
    journal_state_pack(state, out);
    pack_head(&(struct head){state->id, state->first, *end}, out);
}

bool mark_unpack(struct span mark, struct head *out, struct error *err)
{
    msgpack_zone *zone = mem_check(msgpack_zone_new(2048));
    struct cursor in = {mark.bytes, mark.size};
    bool has_state = false;
    bool ok = false;
    *out = (struct head){0};
    fields_open(&in, zone, &has_state);
    struct fields fields = fields_open(&in, zone, &ok);
    ok = has_state && fields_unsigned(&fields, UINT64_MAX) == JOURNAL_FORMAT &&
         unpack_head(&fields, out);
    msgpack_zone_free(zone);
    return ok || error_set(err, ERROR_DATA, "the checkpoint's mark of the journal is damaged");
}
