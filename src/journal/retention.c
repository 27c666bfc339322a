/* Which segments are kept, and how far behind each output is. */
#include "base/clock.h"
#include "base/mem.h"
#include "journal/cursor_file.h"
#include "journal/guard.h"
#include "journal/writer.h"

enum {
    /* A segment takes events for this share of `keep`, which is how much longer they may stay. */
    SEGMENTS_A_KEEP = 16,
    SEGMENT_MIN_MS = 1000,
};

void writer_keep(struct journal_writer *writer, struct kept segment)
{
    writer->kept = mem_resize(writer->kept, writer->kept_count + 1, sizeof *writer->kept);
    writer->kept[writer->kept_count++] = segment;
}

/* The size of the journal from this segment on. */
static uint64_t bytes_from(const struct journal_writer *writer, size_t index)
{
    return index < writer->kept_count ? writer->bytes - writer->kept[index].start.bytes_before : 0;
}

static uint64_t sequence_at(const struct journal_writer *writer, size_t index)
{
    return index < writer->kept_count ? writer->kept[index].start.sequence : writer->end.last + 1;
}

/* How many of the oldest segments are due to go, and hold no event after `passed`. Room is made
 * one segment early, so that the next batch seldom takes the journal over its size. */
static size_t count_due(const struct journal_writer *writer, uint64_t passed, int64_t now_us)
{
    size_t count = 0;
    while (count < writer->kept_count && sequence_at(writer, count + 1) - 1 <= passed &&
           (bytes_from(writer, count) + writer->segment_bytes > writer->options->max_bytes ||
            (now_us - writer->kept[count].last_written_us) / 1000 >= writer->options->keep_ms))
        count++;
    return count;
}

/* The last confirmed sequence that every output has passed. */
static bool find_passed(const struct journal_writer *writer, uint64_t *out, struct error *err)
{
    *out = writer->head.end.last;
    for (size_t i = 0; i < writer->options->output_count; i++) {
        struct place place;
        if (!cursor_file_read(&writer->cursors[i], &writer->head, &place, NULL, err))
            return false;
        if (place.delivered < *out)
            *out = place.delivered;
    }
    return true;
}

/* A power cut must not leave a cursor or the head pointing into a segment that is gone. */
static bool remove_oldest(struct journal_writer *writer, size_t count, struct error *err)
{
    for (size_t i = 0; i < writer->options->output_count; i++)
        if (!file_sync(&writer->cursors[i], err))
            return false;
    writer->head.first = sequence_at(writer, count);
    if (!head_write(&writer->head_file, &writer->head, err) || !file_sync(&writer->head_file, err))
        return false;
    if (count == writer->kept_count)
        appender_close(&writer->segment);
    for (size_t i = 0; i < count; i++)
        if (!folder_unlink(&writer->folder, segment_name(sequence_at(writer, i)).text, err))
            return false;
    writer->kept_count -= count;
    memmove(writer->kept, writer->kept + count, writer->kept_count * sizeof *writer->kept);
    return true;
}

static bool expire(struct journal_writer *writer, int64_t now_us, uint64_t *passed,
                   struct error *err)
{
    *passed = writer->head.end.last;
    if (!count_due(writer, *passed, now_us))
        return true;
    if (!find_passed(writer, passed, err))
        return false;
    if (!count_due(writer, *passed, now_us))
        return true;
    /* Read again, now that no cursor can be moved back. */
    struct file guard;
    bool ok = guard_take(&guard, &writer->folder, err) && find_passed(writer, passed, err);
    size_t count = ok ? count_due(writer, *passed, now_us) : 0;
    ok = ok && (!count || remove_oldest(writer, count, err));
    file_close(&guard);
    return ok;
}

bool writer_make_room(struct journal_writer *writer, bool *has_room, struct error *err)
{
    int64_t now_us = clock_wall_us();
    int64_t age_ms = (now_us - writer->end.segment_us) / 1000;
    if (writer->end.last == writer->synced.last && age_ms >= SEGMENT_MIN_MS &&
        age_ms >= writer->options->keep_ms / SEGMENTS_A_KEEP)
        appender_close(&writer->segment);

    uint64_t passed = 0;
    *has_room = false;
    if (!expire(writer, now_us, &passed, err))
        return writer_fail(writer, err);
    writer->is_full =
        bytes_from(writer, 0) >= writer->options->max_bytes && passed < writer->head.end.last;
    *has_room = !writer->is_full;
    return true;
}

static void estimate(const struct journal_writer *writer, struct output_state *output)
{
    size_t at = writer->kept_count;
    if (!output->pending_events || !at)
        return;
    while (at > 1 && sequence_at(writer, at - 1) > output->delivered + 1)
        at--;
    struct waypoint point =
        backlog_find(&writer->backlog, output->delivered + 1, writer->kept[at - 1].start);
    output->pending_bytes = writer->synced_bytes - point.bytes_before;
    output->pending_since_us = point.written_us;
}

bool writer_report(struct journal_writer *writer, struct journal_state *out, struct error *err)
{
    const struct journal_options *options = writer->options;
    arena_reset(&writer->arena);
    *out = (struct journal_state){
        .id = writer->head.id,
        .first = writer->head.first,
        .last = writer->synced.last,
        .version = writer->synced.version,
        .bytes = bytes_from(writer, 0),
        .max_bytes = options->max_bytes,
        .full = writer->is_full,
        .outputs = arena_new(&writer->arena, options->output_count, sizeof *out->outputs),
        .output_count = options->output_count,
    };
    for (size_t i = 0; i < out->output_count; i++) {
        struct output_state *output = &out->outputs[i];
        output->name = options->outputs[i];
        if (!cursor_file_report(&writer->cursors[i], &writer->head, out->last, &writer->arena,
                                output, err))
            return false;
        estimate(writer, output);
    }
    return true;
}
