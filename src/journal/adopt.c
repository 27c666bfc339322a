/* Makes events of a copy's staged rows. A large range becomes a segment by a new header and a
 * second name, and keeps its first in case the batch is never committed. */
#include <fcntl.h>
#include <unistd.h>

#include "base/pulse.h"
#include "journal/guard.h"
#include "journal/scan.h"
#include "journal/stage.h"

enum {
    LINK_MIN_BYTES = 1 << 20,
};

static bool same_schema(const struct schema *a, const struct schema *b)
{
    struct buffer packed_a = {0};
    struct buffer packed_b = {0};
    entry_pack_schema(a, &packed_a);
    entry_pack_schema(b, &packed_b);
    bool same = span_equal(buffer_span(&packed_a), buffer_span(&packed_b));
    buffer_free(&packed_a);
    buffer_free(&packed_b);
    return same;
}

static bool same_types(const struct schema *a, const struct schema *b)
{
    bool same = a->column_count == b->column_count;
    for (size_t i = 0; same && i < a->column_count; i++)
        same = a->columns[i].type == b->columns[i].type;
    return same;
}

static bool link_range(struct journal_writer *writer, const char *staged, struct span first_frame,
                       struct error *err)
{
    const struct folder *folder = &writer->folder;
    struct file_name name = segment_name(writer->end.last + 1);
    struct file guard;
    struct file file = {0};
    bool ok = guard_take(&guard, folder, err) && file_open(&file, folder, staged, O_WRONLY, err) &&
              file_write(&file, 0, first_frame, err) &&
              (linkat(folder->fd, staged, folder->fd, name.text, 0) == 0 ||
               file_fail(&file, "link", err));
    file_close(&guard);
    ok = ok && file_sync(&file, err);
    file_close(&file);
    return ok || writer_fail(writer, err);
}

/* Leaves *linked false if the pattern does not fit in the first frame. */
static bool adopt_whole(struct journal_writer *writer, const struct scan *scan,
                        const struct event *pattern, bool *linked, struct error *err)
{
    struct segment_header header;
    if (!writer_end_segment(writer, &header, err))
        return false;
    header.rows = scan->header.rows;
    header.staged_bytes = scan->facts.size;
    struct buffer frame = {0};
    segment_begin(&header, &frame);
    entry_pack_transaction(pattern, writer_version(writer, pattern), &frame);
    *linked = frame.size <= STAGE_HEADER_BYTES;
    bool ok = !*linked || link_range(writer, scan->file.name.text, stage_seal_header(&frame), err);
    buffer_free(&frame);
    if (ok && *linked) {
        writer_enter_segment(writer, &header);
        writer_advance(writer, pattern, header.rows, scan->facts.size);
    }
    return ok;
}

static bool adopt_range(struct journal_writer *writer, struct scan *scan,
                        const struct event *pattern, staged_editor *edit, void *context,
                        struct error *err)
{
    const struct event *staged = NULL;
    if (!scan_next(scan, scan->facts.size, &staged, err))
        return false;
    if (staged && !same_types(staged->schema, pattern->schema))
        return error_set(err, ERROR_DATA, "they have other columns than the table");

    bool linked = false;
    if (staged && !edit && scan->facts.size >= LINK_MIN_BYTES && scan->facts.links == 1 &&
        scan->facts.size == scan->header.staged_bytes && pattern->op == EVENT_COPIED &&
        !pattern->derived && same_schema(staged->schema, pattern->schema) &&
        !adopt_whole(writer, scan, pattern, &linked, err))
        return false;
    if (linked)
        return true;

    struct event event = *pattern;
    while (staged) {
        event.after = staged->after;
        if (edit)
            edit(context, &event.after);
        if ((event.after && !writer_append(writer, &event, (struct span){0}, err)) ||
            !scan_next(scan, scan->facts.size, &staged, err))
            return false;
    }
    return scan->passed - scan->header.before.last == scan->header.rows ||
           frame_damaged(&scan->file, scan->next_at, "the file is cut short", err);
}

bool stage_adopt(struct journal_writer *writer, uint64_t epoch, const struct event *pattern,
                 staged_editor *edit, void *context, uint64_t *next, bool *done, struct error *err)
{
    struct file_name name;
    uint64_t count = 0;
    struct scan scan = {0};
    bool ok = stage_find_range(&writer->folder, epoch, *next, &name, &count, err) &&
              (*next >= count || (scan_open(&scan, &writer->folder, name.text, err) &&
                                  adopt_range(writer, &scan, pattern, edit, context, err)));
    scan_close(&scan);
    pulse_beat();
    if (!ok)
        return stage_fail(err);
    *next += *next < count;
    *done = *next >= count;
    return true;
}
