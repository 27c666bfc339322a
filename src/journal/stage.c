#include "journal/stage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "journal/guard.h"

struct journal_stage {
    struct folder folder;
    struct appender appender;
    struct event event;
    uint64_t epoch;
    uint64_t number;
    uint64_t rows;
};

/* Padded, so that names sort as numbers do. */
static struct file_name range_name(uint64_t epoch, uint64_t number, const char *suffix)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, STAGE_PREFIX "%" PRIu64 "-%020" PRIu64 "%s", epoch,
             number, suffix);
    return name;
}

static struct file_name epoch_name(uint64_t epoch, const char *suffix)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, STAGE_PREFIX "%" PRIu64 "%s", epoch, suffix);
    return name;
}

static uint64_t number_in(const char *name, uint64_t epoch)
{
    return strtoull(name + strlen(epoch_name(epoch, "-").text), NULL, 10);
}

static bool contains(const uint64_t *numbers, size_t count, uint64_t number)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static bool is_staged(const char *name)
{
    const char *suffix = name + strlen(STAGE_PREFIX);
    suffix += strspn(suffix, "0123456789-");
    return strcmp(suffix, STAGE_SUFFIX) == 0 || strcmp(suffix, STAGE_PART_SUFFIX) == 0 ||
           strcmp(suffix, STAGE_DONE_SUFFIX) == 0;
}

bool stage_fail(struct error *err)
{
    if (err->kind != ERROR_MISSING && err->kind != ERROR_DATA)
        return false;
    err->kind = ERROR_STALE;
    return error_context(err, "the journal lacks the copy's rows");
}

struct span stage_seal_header(struct buffer *frame)
{
    size_t padding = STAGE_HEADER_BYTES - frame->size;
    memset(buffer_extend(frame, padding), FRAME_PADDING, padding);
    return frame_seal(frame);
}

/* Takes the guard before the first removal. */
static bool remove_guarded(const struct folder *folder, struct file *guard, const char *name,
                           struct error *err)
{
    return (file_is_open(guard) || guard_take(guard, folder, err)) &&
           folder_unlink(folder, name, err);
}

bool stage_resume(struct journal *journal, uint64_t epoch, const uint64_t *numbers, size_t count,
                  struct error *err)
{
    struct folder folder;
    struct file guard = {0};
    struct arena arena = {0};
    struct file_names names = {0};
    size_t found = 0;
    bool ok = folder_open(&folder, store_options(journal)->dir, err) &&
              folder_list(&folder, epoch_name(epoch, "-").text, "", &arena, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        if (strstr(name, STAGE_SUFFIX) && contains(numbers, count, number_in(name, epoch)))
            found++;
        else
            ok = remove_guarded(&folder, &guard, epoch_name(epoch, STAGE_DONE_SUFFIX).text, err) &&
                 remove_guarded(&folder, &guard, name, err);
    }
    if (ok && found < count)
        ok = error_set(err, ERROR_MISSING, "%s has only %zu of its %zu loaded ranges", folder.path,
                       found, count);
    file_close(&guard);
    arena_free(&arena);
    folder_close(&folder);
    return ok || stage_fail(err);
}

static void stage_free(struct journal_stage *stage)
{
    appender_close(&stage->appender);
    folder_close(&stage->folder);
    schema_release(stage->event.schema);
    free(stage);
}

struct journal_stage *stage_open(struct journal *journal, uint64_t epoch, uint64_t number,
                                 struct schema *schema, struct error *err)
{
    struct journal_stage *stage = mem_new(1, sizeof *stage);
    stage->event = (struct event){.op = EVENT_COPIED, .schema = schema_hold(schema)};
    stage->epoch = epoch;
    stage->number = number;
    struct file_name name = range_name(epoch, number, STAGE_PART_SUFFIX);
    struct buffer frame = {0};
    segment_begin(&(struct segment_header){0}, &frame);
    bool ok =
        folder_open(&stage->folder, store_options(journal)->dir, err) &&
        folder_unlink(&stage->folder, epoch_name(epoch, STAGE_DONE_SUFFIX).text, err) &&
        folder_unlink(&stage->folder, name.text, err) &&
        appender_open(&stage->appender, &stage->folder, name.text, stage_seal_header(&frame), err);
    buffer_free(&frame);
    if (ok)
        return stage;
    stage_free(stage);
    stage_fail(err);
    return NULL;
}

bool stage_row(struct journal_stage *stage, const struct value *row, struct error *err)
{
    stage->event.after = row;
    stage->rows++;
    return appender_add(&stage->appender, &stage->event, 0, (struct span){0}, err);
}

bool stage_end(struct journal_stage *stage, struct error *err)
{
    const struct folder *folder = &stage->folder;
    const struct file *file = &stage->appender.file;
    struct file_name name = range_name(stage->epoch, stage->number, STAGE_SUFFIX);
    struct file guard = {0};
    struct buffer frame = {0};
    uint64_t size = appender_size(&stage->appender);
    segment_begin(&(struct segment_header){.rows = stage->rows, .staged_bytes = size}, &frame);
    bool ok = file_write(file, 0, stage_seal_header(&frame), err) &&
              appender_sync(&stage->appender, err) && guard_take(&guard, folder, err) &&
              (renameat(folder->fd, file->name.text, folder->fd, name.text) == 0 ||
               file_fail(file, "rename", err));
    file_close(&guard);
    buffer_free(&frame);
    ok = ok && folder_sync(folder, err);
    if (ok)
        stage_free(stage);
    else
        stage_abandon(stage);
    return ok || stage_fail(err);
}

void stage_abandon(struct journal_stage *stage)
{
    if (!stage)
        return;
    unlinkat(stage->folder.fd, stage->appender.file.name.text, 0); /* else a sweep does */
    stage_free(stage);
}

bool stage_find_range(const struct folder *folder, uint64_t epoch, uint64_t index,
                      struct file_name *name, uint64_t *count, struct error *err)
{
    struct file file;
    struct file_facts facts;
    struct slot slot = {0};
    bool ok = file_open(&file, folder, epoch_name(epoch, STAGE_DONE_SUFFIX).text, O_RDONLY, err) &&
              file_examine(&file, &facts, err) && slot_read(&slot, &file, 0, facts.size, err);
    *count = slot.fields.left;
    if (index < *count) {
        slot.fields.next += index;
        *name = range_name(epoch, fields_unsigned(&slot.fields, UINT64_MAX), STAGE_SUFFIX);
    }
    ok = ok && (slot.ok || frame_damaged(&file, 0, "it lists no ranges", err));
    slot_free(&slot);
    file_close(&file);
    return ok;
}

static bool list_ranges(const struct folder *folder, uint64_t epoch, struct error *err)
{
    struct arena arena = {0};
    struct file_names names;
    struct file file = {0};
    bool ok = folder_list(folder, epoch_name(epoch, "-").text, STAGE_SUFFIX, &arena, &names, err) &&
              file_open(&file, folder, epoch_name(epoch, STAGE_DONE_SUFFIX).text,
                        O_WRONLY | O_CREAT | O_TRUNC, err);
    if (ok) {
        struct buffer frame = {0};
        msgpack_packer packer = pack_into(&frame);
        frame_begin(&frame);
        msgpack_pack_array(&packer, names.count);
        for (size_t i = 0; i < names.count; i++)
            msgpack_pack_uint64(&packer, number_in(names.items[i], epoch));
        ok = slot_write(&file, 0, &frame, err) && file_sync(&file, err) && folder_sync(folder, err);
    }
    file_close(&file);
    arena_free(&arena);
    return ok;
}

/* A list that is there stays, so that a range lost since then is noticed. */
bool stage_finish(struct journal *journal, uint64_t epoch, struct error *err)
{
    struct folder folder;
    struct file_name name;
    uint64_t count = 0;
    bool ok = folder_open(&folder, store_options(journal)->dir, err) &&
              (stage_find_range(&folder, epoch, 0, &name, &count, err) ||
               list_ranges(&folder, epoch, err));
    folder_close(&folder);
    return ok || stage_fail(err);
}

bool stage_remove(const struct folder *folder, const uint64_t *kept, size_t kept_count,
                  uint64_t highest, struct error *err)
{
    struct arena arena = {0};
    struct file guard = {0};
    struct file_names names;
    bool ok = folder_list(folder, STAGE_PREFIX, "", &arena, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        uint64_t epoch = strtoull(names.items[i] + strlen(STAGE_PREFIX), NULL, 10);
        if (is_staged(names.items[i]) && epoch <= highest && !contains(kept, kept_count, epoch))
            ok = remove_guarded(folder, &guard, names.items[i], err);
    }
    file_close(&guard);
    arena_free(&arena);
    return ok;
}

bool stage_sweep(struct journal_writer *writer, const uint64_t *epochs, size_t epoch_count,
                 struct error *err)
{
    return stage_remove(&writer->folder, epochs, epoch_count, UINT64_MAX, err) ||
           writer_fail(writer, err);
}
