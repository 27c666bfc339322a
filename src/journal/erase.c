/* An erased event's entry is overwritten by a shorter one and padding, so that no offset and no
 * sequence changes. */
#include "journal/erase.h"

#include <assert.h>
#include <sys/stat.h>

#include "journal/guard.h"
#include "journal/scan.h"
#include "journal/stage.h"

enum {
    PATCH_BYTES = 8 << 20,
    FILE_TRIES = 5,
};

struct erasure {
    struct folder folder;
    erase_judge *judge;
    void *context;
    struct erase_counts *counts;
    struct error damage; /* the first, which is reported once all else is erased */
    bool has_damage;
};

/* One pass over one file. */
struct pass {
    struct erasure *erasure;
    bool is_staged;
    struct scan scan;
    struct buffer frame; /* a copy of the frame that is being changed; or empty */
    uint64_t frame_at;
    uint8_t old_prefix[FRAME_PREFIX_BYTES];
    struct patch patch;
    struct erase_counts counts; /* of the frame and the patch */
    struct buffer entry;
    struct arena arena;
};

static const struct value *strip(const struct schema *schema, const struct value *row,
                                 struct arena *arena)
{
    if (!row)
        return NULL;
    struct value *values = arena_new(arena, schema->column_count, sizeof *values);
    for (size_t i = 0; i < schema->column_count; i++)
        values[i].kind = VALUE_ABSENT;
    for (size_t i = 0; i < schema->key_count; i++)
        values[schema->key[i]] = row[schema->key[i]];
    return values;
}

static void pack_replacement(struct pass *pass, struct event event, enum erase_verdict verdict)
{
    pass->entry.size = 0;
    if (verdict == ERASE_EVENT) {
        msgpack_packer packer = pack_into(&pass->entry);
        msgpack_pack_array(&packer, 1);
        msgpack_pack_uint64(&packer, ENTRY_ERASED);
        return;
    }
    arena_reset(&pass->arena);
    event.before = strip(event.schema, event.before, &pass->arena);
    if (verdict == ERASE_VALUES)
        event.after = strip(event.schema, event.after, &pass->arena);
    entry_pack_event(&event, pass->scan.entry.schema, pass->scan.entry.step, (struct span){0},
                     &pass->entry);
}

static void replace_event(struct pass *pass, const struct event *event, enum erase_verdict verdict)
{
    const struct scan *scan = &pass->scan;
    pack_replacement(pass, *event, verdict);
    if (span_equal(buffer_span(&pass->entry), scan->bytes))
        return;
    if (!pass->frame.size) {
        buffer_add(&pass->frame, scan->frame.bytes, scan->frame.size);
        memcpy(pass->old_prefix, scan->frame.bytes, FRAME_PREFIX_BYTES);
        pass->frame_at = scan->frame_at;
    }
    assert(pass->entry.size <= scan->bytes.size);
    uint8_t *place = pass->frame.bytes + (scan->bytes.bytes - scan->frame.bytes);
    memset(place, FRAME_PADDING, scan->bytes.size);
    memcpy(place, pass->entry.bytes, pass->entry.size);

    struct erase_counts *counts = &pass->counts;
    counts->staged += pass->is_staged;
    counts->events += !pass->is_staged && verdict == ERASE_EVENT;
    counts->stripped += !pass->is_staged && verdict != ERASE_EVENT;
    if (!counts->first)
        counts->first = event->sequence;
}

static void end_frame(struct pass *pass)
{
    if (pass->frame.size)
        patch_add(&pass->patch, pass->frame_at, (struct span){pass->old_prefix, FRAME_PREFIX_BYTES},
                  frame_seal(&pass->frame));
    pass->frame.size = 0;
}

static bool apply(struct pass *pass, struct error *err)
{
    struct erase_counts *total = pass->erasure->counts;
    if (!patch_apply(&pass->patch, &pass->erasure->folder, pass->scan.file.name.text, err))
        return false;
    total->events += pass->counts.events;
    total->stripped += pass->counts.stripped;
    total->staged += pass->counts.staged;
    if (!total->first)
        total->first = pass->counts.first;
    pass->counts = (struct erase_counts){0};
    return true;
}

/* What is not confirmed may end in a frame that is being written, or that a crash tore. */
static void note_damage(struct erasure *erasure, bool may_be_torn, const struct error *err)
{
    if (may_be_torn || erasure->has_damage)
        return;
    erasure->damage = *err;
    erasure->has_damage = true;
}

static bool go_through(struct pass *pass, uint64_t whole_bytes, struct error *err)
{
    struct erasure *erasure = pass->erasure;
    struct scan *scan = &pass->scan;
    const struct event *read = NULL;
    bool ok = true;
    while ((ok = scan_next(scan, scan->facts.size, &read, err)) && read) {
        if (pass->frame_at != scan->frame_at) {
            end_frame(pass);
            if (pass->patch.packed.size >= PATCH_BYTES && !apply(pass, err))
                return false;
        }
        struct event event = *read;
        if (pass->is_staged)
            event.sequence = 0;
        enum erase_verdict verdict = erasure->judge(erasure->context, &event);
        if (verdict != ERASE_NOTHING && (verdict != ERASE_BEFORE || event.before))
            replace_event(pass, &event, pass->is_staged ? ERASE_EVENT : verdict);
    }
    if (!ok && err->kind != ERROR_DATA)
        return false;
    if (!ok)
        note_damage(erasure, scan->next_at >= whole_bytes && !scan->rest.left, err);
    end_frame(pass);
    return apply(pass, err);
}

/* A file that is gone needs no erasing. */
static bool erase_file(struct erasure *erasure, const char *name, bool is_staged,
                       uint64_t whole_bytes, struct error *err)
{
    for (int tries = 1;; tries++) {
        struct pass pass = {.erasure = erasure, .is_staged = is_staged};
        bool ok = scan_open(&pass.scan, &erasure->folder, name, err) &&
                  go_through(&pass, whole_bytes, err);
        scan_close(&pass.scan);
        buffer_free(&pass.frame);
        buffer_free(&pass.patch.packed);
        buffer_free(&pass.entry);
        arena_free(&pass.arena);
        if (!ok && err->kind == ERROR_DATA)
            note_damage(erasure, whole_bytes == 0, err);
        if (ok || err->kind == ERROR_MISSING || err->kind == ERROR_DATA)
            return true;
        if (err->kind != ERROR_MOVED)
            return false;
        if (tries == FILE_TRIES) {
            err->kind = ERROR_BUSY;
            return false;
        }
    }
}

static bool is_adopted(const struct folder *folder, const char *name)
{
    struct stat facts;
    return fstatat(folder->fd, name, &facts, 0) == 0 && facts.st_nlink > 1;
}

/* Leaves in `names` the ranges that are segments too, and are erased as such. */
static bool erase_staged(struct erasure *erasure, struct file_names *names, uint64_t whole_bytes,
                         struct error *err)
{
    size_t count = names->count;
    names->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_adopted(&erasure->folder, names->items[i]))
            names->items[names->count++] = names->items[i];
        else if (!erase_file(erasure, names->items[i], true, whole_bytes, err))
            return false;
    }
    return true;
}

static bool erase_segments(struct erasure *erasure, struct arena *arena, struct error *err)
{
    struct head head;
    uint64_t *firsts = NULL;
    size_t count = 0;
    if (!head_read(&erasure->folder, &head, err)) {
        if (err->kind != ERROR_MISSING && err->kind != ERROR_DATA)
            return false;
        head.end = (struct journal_end){.last = UINT64_MAX};
    }
    bool ok = segment_list(&erasure->folder, arena, &firsts, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t whole_bytes = firsts[i] > head.end.last ? 0 : UINT64_MAX;
        if (firsts[i] == head.end.segment)
            whole_bytes = head.end.offset;
        ok = erase_file(erasure, segment_name(firsts[i]).text, false, whole_bytes, err);
    }
    return ok;
}

/* In the order in which rows move, so that none slips past. A range whose adoption was taken back
 * meanwhile is only staged again. */
static bool erase_all(struct erasure *erasure, struct arena *arena, struct error *err)
{
    const struct folder *folder = &erasure->folder;
    struct file_names names;
    struct file guard;
    if (!guard_take(&guard, folder, err))
        return false;
    file_close(&guard);
    return folder_list(folder, STAGE_PREFIX, STAGE_PART_SUFFIX, arena, &names, err) &&
           erase_staged(erasure, &names, 0, err) &&
           folder_list(folder, STAGE_PREFIX, STAGE_SUFFIX, arena, &names, err) &&
           erase_staged(erasure, &names, UINT64_MAX, err) && erase_segments(erasure, arena, err) &&
           erase_staged(erasure, &names, UINT64_MAX, err);
}

bool journal_erase(const char *dir, erase_judge *judge, void *context, struct erase_counts *out,
                   struct error *err)
{
    struct erasure erasure = {.judge = judge, .context = context, .counts = out};
    struct arena arena = {0};
    *out = (struct erase_counts){0};
    if (!folder_open(&erasure.folder, dir, err))
        return err->kind == ERROR_MISSING;
    bool ok = erase_all(&erasure, &arena, err);
    arena_free(&arena);
    folder_close(&erasure.folder);
    if (!ok || !erasure.has_damage)
        return ok;
    *err = erasure.damage;
    error_detail(err, "The rest of that file could not be searched. All others were.");
    return error_hint(err, "Restore the file from a backup or delete it, and try again.");
}

bool journal_erase_copies(const char *dir, const uint64_t *kept, size_t kept_count,
                          uint64_t highest, struct error *err)
{
    struct folder folder;
    if (!folder_open(&folder, dir, err))
        return false;
    bool ok = stage_remove(&folder, kept, kept_count, highest, err) && folder_sync(&folder, err);
    folder_close(&folder);
    return ok;
}
