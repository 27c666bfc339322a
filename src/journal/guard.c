/* A patch is first made durable in a file of its own, as one frame that holds
 * [name, [offset, old prefix, new frame]...]. If that is torn, its target is still untouched. */
#include "journal/guard.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/stop.h"
#include "journal/frame.h"

enum {
    GUARD_WAIT_MS = 30000,
};

static bool check_pieces(const struct file *target, struct fields pieces, struct error *err)
{
    struct buffer found = {0};
    bool ok = true;
    while (ok && pieces.left) {
        struct fields piece = fields_array(&pieces);
        found.size = 0;
        ok = file_read(target, fields_unsigned(&piece, INT64_MAX), FRAME_PREFIX_BYTES, &found,
                       err) &&
             (span_equal(buffer_span(&found), fields_span(&piece)) ||
              error_set(err, ERROR_MOVED, "%s/%s changed while events were erased in it",
                        target->folder->path, target->name.text));
    }
    buffer_free(&found);
    return ok;
}

static bool write_pieces(const struct file *target, struct fields pieces, struct error *err)
{
    while (pieces.left) {
        struct fields piece = fields_array(&pieces);
        uint64_t offset = fields_unsigned(&piece, INT64_MAX);
        fields_span(&piece);
        if (!file_write(target, offset, fields_span(&piece), err))
            return false;
    }
    return file_sync(target, err);
}

static bool note_patch(const struct folder *folder, struct buffer *frame, struct error *err)
{
    struct file note;
    bool ok = file_open(&note, folder, FILE_PATCH, O_WRONLY | O_CREAT | O_EXCL, err) &&
              file_write(&note, 0, frame_seal(frame), err) && file_sync(&note, err) &&
              folder_sync(folder, err);
    file_close(&note);
    return ok;
}

static bool drop_note(const struct folder *folder, struct error *err)
{
    return folder_unlink(folder, FILE_PATCH, err) && folder_sync(folder, err);
}

static bool perform(const struct folder *folder, struct buffer *frame, bool is_noted,
                    struct error *err)
{
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct arena arena = {0};
    struct cursor in = frame_payload(frame);
    struct file target = {0};
    bool whole = false;
    struct fields pieces = fields_open(&in, zone, &whole);
    const char *name = fields_text(&pieces, &arena);
    bool ok =
        (!strchr(name, '/') ||
         error_set(err, ERROR_DATA, "a patch names no file of the journal")) &&
        file_open(&target, folder, name, O_RDWR, err) &&
        (is_noted || (check_pieces(&target, pieces, err) && note_patch(folder, frame, err))) &&
        write_pieces(&target, pieces, err) && drop_note(folder, err);
    file_close(&target);
    arena_free(&arena);
    msgpack_zone_free(zone);
    return ok;
}

static bool complete_patch(const struct folder *folder, struct error *err)
{
    struct file note;
    if (!file_open(&note, folder, FILE_PATCH, O_RDONLY, err))
        return err->kind == ERROR_MISSING;
    struct file_facts facts;
    struct buffer frame = {0};
    bool ok = file_examine(&note, &facts, err) && frame_read(&note, 0, facts.size, &frame, err) &&
              perform(folder, &frame, true, err);
    if (!ok && (err->kind == ERROR_DATA || err->kind == ERROR_MISSING))
        ok = drop_note(folder, err);
    buffer_free(&frame);
    file_close(&note);
    return ok;
}

static bool wait_for_lock(const struct file *guard, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + GUARD_WAIT_MS;
    while (!file_lock(guard, err)) {
        if (err->kind != ERROR_BUSY)
            return false;
        if (clock_monotonic_ms() > deadline_ms) {
            err->kind = ERROR_RETRY;
            return error_hint(err, "End the `forget` or `replay` that is suspended.");
        }
        stop_sleep(NULL, 2);
    }
    return true;
}

bool guard_take(struct file *guard, const struct folder *folder, struct error *err)
{
    if (file_open(guard, folder, FILE_GUARD, O_RDONLY | O_CREAT, err) &&
        wait_for_lock(guard, err) && complete_patch(folder, err))
        return true;
    file_close(guard);
    return false;
}

void patch_add(struct patch *patch, uint64_t offset, struct span old_prefix, struct span frame)
{
    msgpack_packer packer = pack_into(&patch->packed);
    msgpack_pack_array(&packer, 3);
    msgpack_pack_uint64(&packer, offset);
    pack_span(&packer, old_prefix);
    pack_span(&packer, frame);
    patch->count++;
}

bool patch_apply(struct patch *patch, const struct folder *folder, const char *name,
                 struct error *err)
{
    if (!patch->count)
        return true;
    struct buffer frame = {0};
    msgpack_packer packer = pack_into(&frame);
    frame_begin(&frame);
    msgpack_pack_array(&packer, 1 + patch->count);
    pack_text(&packer, name);
    buffer_add(&frame, patch->packed.bytes, patch->packed.size);
    buffer_free(&patch->packed);
    patch->count = 0;

    struct file guard;
    bool ok = guard_take(&guard, folder, err) && perform(folder, &frame, false, err);
    file_close(&guard);
    buffer_free(&frame);
    return ok;
}
