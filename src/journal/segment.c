#include "journal/segment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"

#define MAGIC "tailrace journal"

enum {
    HEADER_MAX_BYTES = 64 << 10,
    FRAME_BYTES = 128 << 10,
    WRITEBACK_BYTES = 1 << 20,
};

struct file_name segment_name(uint64_t first)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%020" PRIu64 SEGMENT_SUFFIX, first);
    return name;
}

bool segment_list(const struct folder *folder, struct arena *arena, uint64_t **out, size_t *count,
                  struct error *err)
{
    struct file_names names;
    *count = 0;
    if (!folder_list(folder, "", SEGMENT_SUFFIX, arena, &names, err))
        return false;
    *out = arena_new(arena, names.count, sizeof **out);
    for (size_t i = 0; i < names.count; i++) {
        uint64_t first = strtoull(names.items[i], NULL, 10);
        if (first && strcmp(segment_name(first).text, names.items[i]) == 0)
            (*out)[(*count)++] = first;
    }
    return true;
}

void segment_begin(const struct segment_header *header, struct buffer *frame)
{
    msgpack_packer packer = pack_into(frame);
    frame_begin(frame);
    msgpack_pack_array(&packer, 11);
    pack_text(&packer, MAGIC);
    msgpack_pack_uint64(&packer, JOURNAL_FORMAT);
    msgpack_pack_uint64(&packer, header->journal_id);
    msgpack_pack_int64(&packer, header->made_us);
    msgpack_pack_uint64(&packer, header->before.last);
    msgpack_pack_int64(&packer, header->before.version);
    msgpack_pack_int64(&packer, header->before.latest_us);
    msgpack_pack_uint64(&packer, header->before.segment);
    msgpack_pack_uint64(&packer, header->before.offset);
    msgpack_pack_uint64(&packer, header->rows);
    msgpack_pack_uint64(&packer, header->staged_bytes);
}

bool segment_read_header(const struct file *file, struct buffer *frame, struct segment_header *out,
                         struct cursor *rest, struct error *err)
{
    *out = (struct segment_header){0};
    if (!frame_read(file, 0, HEADER_MAX_BYTES, frame, err))
        return false;
    msgpack_zone *zone = mem_check(msgpack_zone_new(512));
    struct arena arena = {0};
    bool ok = false;
    *rest = frame_payload(frame);
    struct fields fields = fields_open(rest, zone, &ok);
    bool is_ours = strcmp(fields_text(&fields, &arena), MAGIC) == 0;
    uint64_t format = fields_unsigned(&fields, UINT64_MAX);
    out->journal_id = fields_unsigned(&fields, UINT64_MAX);
    out->made_us = (int64_t)fields_unsigned(&fields, INT64_MAX);
    out->before.last = fields_unsigned(&fields, INT64_MAX - 1);
    out->before.version = (int64_t)fields_unsigned(&fields, INT64_MAX - 1);
    out->before.latest_us = fields_signed(&fields);
    out->before.segment = fields_unsigned(&fields, INT64_MAX);
    out->before.offset = fields_unsigned(&fields, INT64_MAX);
    out->rows = fields_unsigned(&fields, INT64_MAX);
    out->staged_bytes = fields_unsigned(&fields, INT64_MAX);
    arena_free(&arena);
    msgpack_zone_free(zone);
    if (is_ours && !frame_check_format(file, format, err))
        return false;
    return (is_ours && ok) || frame_damaged(file, 0, "it has no segment's header", err);
}

bool segment_examine(const struct folder *folder, uint64_t first, struct segment_header *header,
                     struct file_facts *facts, struct error *err)
{
    struct file file;
    struct buffer frame = {0};
    struct cursor rest;
    *header = (struct segment_header){0};
    *facts = (struct file_facts){0};
    bool ok = file_open(&file, folder, segment_name(first).text, O_RDONLY, err) &&
              file_examine(&file, facts, err) &&
              segment_read_header(&file, &frame, header, &rest, err);
    buffer_free(&frame);
    file_close(&file);
    return ok;
}

bool appender_open(struct appender *appender, const struct folder *folder, const char *name,
                   struct span first_frame, struct error *err)
{
    *appender = (struct appender){.written = first_frame.size};
    frame_begin(&appender->frame);
    if (file_open(&appender->file, folder, name, O_WRONLY | O_CREAT | O_EXCL, err) &&
        file_write(&appender->file, 0, first_frame, err))
        return true;
    appender_close(appender);
    return false;
}

void appender_close(struct appender *appender)
{
    file_close(&appender->file);
    entry_writer_free(&appender->entries);
    buffer_free(&appender->frame);
}

static bool flush(struct appender *appender, struct error *err)
{
    struct buffer *frame = &appender->frame;
    if (frame->size == FRAME_PREFIX_BYTES)
        return true;
    if (frame->size > FRAME_MAX_BYTES) {
        error_set(err, ERROR_TABLE, "a change is larger than the 4 GB that the journal takes");
        return error_hint(err, "Exclude the table's largest columns with a rule.");
    }
    if (!file_write(&appender->file, appender->written, frame_seal(frame), err))
        return false;
    appender->written += frame->size;
    buffer_clear(frame, 4 * FRAME_BYTES);
    frame_begin(frame);
    return true;
}

bool appender_add(struct appender *appender, const struct event *event, int64_t version,
                  struct span rows, struct error *err)
{
    entry_write(&appender->entries, event, version, rows, &appender->frame);
    if (appender->frame.size < FRAME_BYTES)
        return true;
    if (!flush(appender, err))
        return false;
    /* The disk works while the batch goes on. The sync reports any failure. */
    if (appender->written - appender->handed >= WRITEBACK_BYTES) {
        (void)sync_file_range(appender->file.fd, (off_t)appender->handed,
                              (off_t)(appender->written - appender->handed), SYNC_FILE_RANGE_WRITE);
        appender->handed = appender->written;
    }
    return true;
}

bool appender_sync(struct appender *appender, struct error *err)
{
    if (!flush(appender, err) || !file_sync(&appender->file, err))
        return false;
    appender->handed = appender->written;
    return true;
}
