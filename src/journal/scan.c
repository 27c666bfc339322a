#include "journal/scan.h"

#include <fcntl.h>

#include "journal/guard.h"

enum {
    KEEP_BYTES = 1 << 20,
};

static bool read_frame(struct scan *scan, uint64_t limit, struct error *err)
{
    if (scan->next_at == 0)
        return segment_read_header(&scan->file, &scan->frame, &scan->header, &scan->rest, err);
    if (!frame_read(&scan->file, scan->next_at, limit, &scan->frame, err))
        return false;
    scan->rest = frame_payload(&scan->frame);
    return true;
}

/* A frame that looks damaged may be half overwritten, which it never is under the guard. */
static bool next_frame(struct scan *scan, uint64_t limit, struct error *err)
{
    buffer_clear(&scan->frame, KEEP_BYTES);
    bool ok = read_frame(scan, limit, err);
    if (!ok && err->kind == ERROR_DATA) {
        struct file guard;
        struct error refusal;
        ok = guard_take(&guard, scan->file.folder, &refusal) && read_frame(scan, limit, err);
        file_close(&guard);
    }
    if (!ok) {
        scan->rest = (struct cursor){0};
        return false;
    }
    scan->frame_at = scan->next_at;
    scan->next_at += scan->frame.size;
    return true;
}

bool scan_open(struct scan *scan, const struct folder *folder, const char *name, struct error *err)
{
    *scan = (struct scan){0};
    if (!file_open(&scan->file, folder, name, O_RDONLY, err) ||
        !file_examine(&scan->file, &scan->facts, err) || !next_frame(scan, 0, err))
        return false;
    scan->passed = scan->header.before.last;
    return true;
}

void scan_close(struct scan *scan)
{
    file_close(&scan->file);
    entry_reader_free(&scan->decoder);
    buffer_free(&scan->frame);
}

bool scan_next(struct scan *scan, uint64_t limit, const struct event **out, struct error *err)
{
    *out = NULL;
    for (;;) {
        while (scan->rest.left == 0) {
            if (scan->next_at >= limit)
                return true;
            if (!next_frame(scan, limit, err))
                return false;
        }
        struct cursor from = scan->rest;
        if (!entry_read(&scan->decoder, &scan->rest, &scan->entry)) {
            scan->rest = from;
            return frame_damaged(&scan->file, scan->next_at - from.left,
                                 "the entry cannot be decoded", err);
        }
        scan->passed += scan->entry.is_numbered;
        if (scan->entry.event) {
            scan->bytes = (struct span){from.next, from.left - scan->rest.left};
            scan->entry.event->journal_id = scan->header.journal_id;
            scan->entry.event->sequence = scan->passed;
            *out = scan->entry.event;
            return true;
        }
    }
}
