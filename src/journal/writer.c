/* Appends events. A writer never goes on in a segment that it did not begin, nor after a rollback,
 * so it needs to read none. */
#include "journal/writer.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "journal/cursor_file.h"
#include "journal/guard.h"

enum {
    SEGMENT_MIN_BYTES = 4 << 10,
    SEGMENT_MAX_BYTES = 32 << 20,
    SEGMENTS_WHEN_FULL = 16,
};

static uint64_t choose_segment_bytes(uint64_t max_bytes)
{
    uint64_t share = max_bytes / SEGMENTS_WHEN_FULL;
    if (share > SEGMENT_MAX_BYTES)
        return SEGMENT_MAX_BYTES;
    return share < SEGMENT_MIN_BYTES ? SEGMENT_MIN_BYTES : share;
}

static bool open_files(struct journal_writer *writer, struct error *err)
{
    const struct journal_options *options = writer->options;
    struct folder *folder = &writer->folder;
    if (!journal_claim(options->dir, options->stream, err) ||
        !folder_open(folder, options->dir, err) ||
        !file_open(&writer->lock, folder, FILE_WRITER_LOCK, O_RDWR | O_CREAT, err))
        return false;
    if (!file_lock(&writer->lock, err))
        return err->kind == ERROR_BUSY &&
               error_hint(err, "If that is a frozen agent of this stream, end it. Two streams "
                               "cannot share a journal.dir.");
    for (size_t i = 0; i < options->output_count; i++)
        if (!cursor_file_open(&writer->cursors[i], folder, options->outputs[i], O_RDWR | O_CREAT,
                              err))
            return false;
    return file_open(&writer->head_file, folder, FILE_HEAD, O_RDWR | O_CREAT, err);
}

struct journal_writer *writer_open(struct journal *journal, struct span mark, bool give_up,
                                   struct error *err)
{
    struct journal_writer *writer = mem_new(1, sizeof *writer);
    writer->options = store_options(journal);
    writer->cursors = mem_new(writer->options->output_count + 1, sizeof *writer->cursors);
    writer->segment_bytes = choose_segment_bytes(writer->options->max_bytes);
    if ((give_up || writer_check_folder(writer, mark, err)) && open_files(writer, err) &&
        writer_recover(writer, mark, give_up, err))
        return writer;
    writer_close(writer);
    return NULL;
}

void writer_close(struct journal_writer *writer)
{
    if (!writer)
        return;
    appender_close(&writer->segment);
    for (size_t i = 0; i < writer->options->output_count; i++)
        file_close(&writer->cursors[i]);
    file_close(&writer->head_file);
    file_close(&writer->lock);
    folder_close(&writer->folder);
    arena_free(&writer->arena);
    free(writer->cursors);
    free(writer->kept);
    free(writer);
}

bool writer_fail(struct journal_writer *writer, struct error *err)
{
    writer->is_broken = true;
    if (err->kind == ERROR_MISSING)
        err->kind = ERROR_RETRY;
    return false;
}

bool writer_has_failed(const struct journal_writer *writer)
{
    return writer->is_broken;
}

static bool check_sound(const struct journal_writer *writer, struct error *err)
{
    return !writer->is_broken ||
           error_set(err, ERROR_RETRY, "a write to the journal in %s has failed",
                     writer->folder.path);
}

/* Writes to a file that someone has removed would succeed. */
static bool check_linked(const struct file *file, struct error *err)
{
    struct file_facts facts;
    return file_examine(file, &facts, err) &&
           (facts.links > 0 || error_set(err, ERROR_RETRY, "%s/%s was removed while it was in use",
                                         file->folder->path, file->name.text));
}

/* So would writes to a folder that was moved, where `tail` and `forget` no longer look. */
static bool check_in_place(const struct folder *folder, struct error *err)
{
    return folder_is_in_place(folder) ||
           error_set(err, ERROR_RETRY, "%s was moved or replaced while it was in use",
                     folder->path);
}

static bool sync_segment(struct journal_writer *writer, struct error *err)
{
    if (!file_is_open(&writer->segment.file) || writer->end.last == writer->synced.last)
        return true;
    return appender_sync(&writer->segment, err) && check_linked(&writer->segment.file, err);
}

bool writer_end_segment(struct journal_writer *writer, struct segment_header *next,
                        struct error *err)
{
    *next = (struct segment_header){writer->head.id, writer->end, clock_wall_us(), 0, 0};
    if (!check_sound(writer, err) || !sync_segment(writer, err))
        return writer_fail(writer, err);
    appender_close(&writer->segment);
    return true;
}

void writer_enter_segment(struct journal_writer *writer, const struct segment_header *header)
{
    struct waypoint start = {writer->end.last + 1, writer->bytes, header->made_us};
    writer_keep(writer, (struct kept){start, header->made_us});
    writer->end.segment = start.sequence;
    writer->end.segment_us = header->made_us;
    writer->end.offset = 0;
    writer->has_new_names = true;
}

int64_t writer_version(const struct journal_writer *writer, const struct event *event)
{
    if (event->version > writer->end.version)
        return event->version;
    bool is_shared = writer->asked_version && event->version == writer->asked_version;
    return writer->end.version + !is_shared;
}

void writer_advance(struct journal_writer *writer, const struct event *event, uint64_t count,
                    uint64_t size)
{
    struct journal_end *end = &writer->end;
    end->version = writer_version(writer, event);
    writer->asked_version = event->version;
    if (event->committed_us > end->latest_us)
        end->latest_us = event->committed_us;
    end->last += count;
    writer->bytes += size - end->offset;
    end->offset = size;
}

static bool begin_segment(struct journal_writer *writer, struct error *err)
{
    struct segment_header header;
    if (!writer_end_segment(writer, &header, err))
        return false;
    struct buffer frame = {0};
    segment_begin(&header, &frame);
    bool ok = appender_open(&writer->segment, &writer->folder,
                            segment_name(writer->end.last + 1).text, frame_seal(&frame), err);
    buffer_free(&frame);
    if (ok)
        writer_enter_segment(writer, &header);
    return ok;
}

bool writer_append(struct journal_writer *writer, const struct event *event, struct span rows,
                   struct error *err)
{
    struct appender *segment = &writer->segment;
    bool goes_on = !writer->is_broken && file_is_open(&segment->file) &&
                   writer->end.offset < writer->segment_bytes;
    if ((!goes_on && !begin_segment(writer, err)) ||
        !appender_add(segment, event, writer_version(writer, event), rows, err))
        return writer_fail(writer, err);
    writer_advance(writer, event, 1, appender_size(segment));
    return true;
}

bool writer_sync(struct journal_writer *writer, const char *position, struct buffer *mark,
                 struct error *err)
{
    bool has_news = writer->end.last > writer->synced.last;
    if (!check_sound(writer, err) || !check_linked(&writer->head_file, err) ||
        !check_in_place(&writer->folder, err) || !sync_segment(writer, err) ||
        (writer->has_new_names && !folder_sync(&writer->folder, err)))
        return writer_fail(writer, err);
    writer->has_new_names = false;

    struct journal_state state;
    if (has_news) {
        struct waypoint batch = {writer->synced.last + 1, writer->synced_bytes, clock_wall_us()};
        state = (struct journal_state){0};
        if (writer->backlog.count == BACKLOG_WAYPOINTS && !writer_report(writer, &state, err))
            return writer_fail(writer, err);
        backlog_add(&writer->backlog, batch, state.outputs, state.output_count);
        for (size_t i = writer->kept_count; i-- > 0;) {
            writer->kept[i].last_written_us = batch.written_us;
            if (writer->kept[i].start.sequence <= batch.sequence)
                break;
        }
        writer->synced = writer->end;
        writer->synced_bytes = writer->bytes;
    }
    if (!writer_report(writer, &state, err))
        return writer_fail(writer, err);
    state.position = position;
    mark_pack(&state, &writer->synced, mark);
    return true;
}

/* The head is not synced: after a power cut the checkpoint's mark restores it. */
bool writer_confirm(struct journal_writer *writer, struct span mark, struct error *err)
{
    struct head marked;
    if (!mark.size || writer->head.end.last == writer->synced.last)
        return true;
    if (!mark_unpack(mark, &marked, err))
        return false;
    if (marked.id != writer->head.id || marked.end.last <= writer->head.end.last)
        return true;
    writer->head.end = marked.end;
    return head_write(&writer->head_file, &writer->head, err) || writer_fail(writer, err);
}

bool writer_rollback(struct journal_writer *writer, struct error *err)
{
    if (!check_sound(writer, err))
        return false;
    if (writer->end.last == writer->synced.last)
        return true;
    appender_close(&writer->segment);
    struct file guard;
    bool ok = guard_take(&guard, &writer->folder, err) && writer_cut(writer, &writer->synced, err);
    file_close(&guard);
    while (writer->kept_count &&
           writer->kept[writer->kept_count - 1].start.sequence > writer->synced.last)
        writer->kept_count--;
    writer->end = writer->synced;
    writer->bytes = writer->synced_bytes;
    writer->asked_version = 0;
    return ok || writer_fail(writer, err);
}
