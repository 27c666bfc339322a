/* A segment on disk, through the journal's reader and erasure's search. Input: whether the
 * parts are raw bytes 1, the start 1, the last sequence 1, and the parts: each a frame's payload,
 * which gets its checksum here, so that mutations reach the decoder. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../unit/model/sample.h"
#include "base/mem.h"
#include "journal/erase.h"
#include "journal/reader.h"
#include "journal/segment.h"
#include "properties.h"

enum {
    JOURNAL_ID = 7,
    SEED_EVENTS = 2 * EVENT_OP_COUNT,
};

static struct folder folder;

static void remove_folder(void)
{
    struct error err;
    unlinkat(folder.fd, segment_name(1).text, 0);
    if (folder_unlink(&folder, FILE_HEAD, &err) && folder_unlink(&folder, FILE_GUARD, &err))
        rmdir(folder.path);
    folder_close(&folder);
}

static void store(struct span segment, uint64_t last)
{
    struct error err;
    bool ok = true;
    if (!folder.path) {
        char *path = mem_printf("%s/tailrace-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        ok = mkdtemp(path) && folder_open(&folder, path, &err) && atexit(remove_folder) == 0;
        free(path);
    }
    struct head head = {JOURNAL_ID, 1, {last, INT64_MAX, INT64_MAX, 1, 0, segment.size}};
    struct file files[2] = {0};
    ok = ok && file_open(&files[0], &folder, segment_name(1).text, O_WRONLY | O_CREAT, &err) &&
         file_write(&files[0], 0, segment, &err) &&
         ftruncate(files[0].fd, (off_t)segment.size) == 0 &&
         file_open(&files[1], &folder, FILE_HEAD, O_WRONLY | O_CREAT, &err) &&
         head_write(&files[1], &head, &err);
    assert(ok);
    file_close(&files[0]);
    file_close(&files[1]);
}

static void require_stored_event(const struct event *event)
{
    struct entry_writer writer = {0};
    struct entry_reader reader = {0};
    struct buffer packed = {0};
    entry_write(&writer, event, event->version, (struct span){0}, &packed);
    struct cursor in = {packed.bytes, packed.size};
    struct entry entry = {0};
    while (in.left) {
        bool ok = entry_read(&reader, &in, &entry);
        assert(ok);
    }
    const struct event *again = entry.event;
    assert(again && again->op == event->op && again->version == event->version &&
           strcmp(again->provenance->position, event->provenance->position) == 0);
    assert(!again->before == !event->before && !again->after == !event->after);
    for (size_t i = 0; i < event->schema->column_count; i++)
        assert((!event->before || value_equal(&event->before[i], &again->before[i])) &&
               (!event->after || value_equal(&event->after[i], &again->after[i])));
    entry_writer_free(&writer);
    entry_reader_free(&reader);
    buffer_free(&packed);
}

static bool read_all(struct journal_start start, struct error *err)
{
    struct journal_reader *reader = journal_reader_open(folder.path, start, (struct span){0}, err);
    const struct event *event = NULL;
    uint64_t previous = 0;
    bool ok = reader != NULL;
    while (ok && (ok = journal_read(reader, &event, err)) && event) {
        assert(event->sequence > previous && event->sequence == journal_reader_passed(reader));
        previous = event->sequence;
        require_stored_event(event);
    }
    journal_reader_close(reader);
    return ok;
}

static enum erase_verdict spare(void *context, const struct event *event)
{
    (void)context;
    require_stored_event(event);
    return ERASE_NOTHING;
}

static bool run(struct cursor in, struct arena *arena)
{
    bool is_raw = fuzz_take_number(&in, 1) % 2;
    struct journal_start start = {fuzz_take_number(&in, 1) % (JOURNAL_FROM_TIME + 1), 3};
    uint64_t last = 1 + fuzz_take_number(&in, 1);
    struct buffer segment = {0};
    struct buffer frame = {0};
    while (in.left) {
        struct span part = fuzz_take_part(&in, arena);
        frame_begin(&frame);
        buffer_add(&frame, part.bytes, part.size);
        if (!is_raw)
            part = frame_seal(&frame);
        buffer_add(&segment, part.bytes, part.size);
    }
    store(buffer_span(&segment), last);
    buffer_free(&segment);
    buffer_free(&frame);

    struct error err = {0};
    struct erase_counts counts;
    bool searched = journal_erase(folder.path, spare, NULL, &counts, &err);
    assert(searched || strstr(err.message, folder.path));
    bool ok = read_all(start, &err);
    assert(ok || strstr(err.message, folder.path));
    return ok;
}

static void seed_frame(struct buffer *frame, bool is_raw)
{
    struct cursor payload = frame_payload(frame);
    fuzz_add_part(is_raw ? frame_seal(frame) : (struct span){payload.next, payload.left});
    frame_begin(frame);
}

static void seed_segment(struct schema *schema, bool is_raw, enum journal_from from)
{
    const struct value before[] = {value_bytes("1.5", 3), {.kind = VALUE_ABSENT}, {0}};
    const struct value after[] = {value_bytes("2", 1), value_bytes("ab", 2), value_bytes("", 0)};
    struct entry_writer writer = {0};
    struct buffer frame = {0};
    fuzz_add_number(is_raw, 1);
    fuzz_add_number(from, 1);
    fuzz_add_number(SEED_EVENTS - 1, 1);
    segment_begin(&(struct segment_header){.journal_id = JOURNAL_ID}, &frame);
    for (int i = 0; i < SEED_EVENTS; i++) {
        if (i % EVENT_OP_COUNT == 0)
            seed_frame(&frame, is_raw);
        struct event event = {
            .op = (enum event_op)(i % EVENT_OP_COUNT),
            .transaction = i / 2,
            .committed_us = i / 2,
            .provenance = &(struct provenance){"mysql", "log.1:4", "", "log.1", 4, 1},
            .schema = schema,
            .before = before,
            .after = after,
            .former = schema->name,
            .origins = (const size_t[]){1, SIZE_MAX, 0},
            .former_names = (const char *[]){"b", NULL, "a"},
            .text = "why",
        };
        entry_write(&writer, &event, i + 1, (struct span){0}, &frame);
    }
    seed_frame(&frame, is_raw);
    fuzz_seed();
    entry_writer_free(&writer);
    buffer_free(&frame);
}

static void seed(struct arena *arena)
{
    struct schema *schema = sample_schema();
    for (enum journal_from from = 0; from <= JOURNAL_FROM_TIME; from++) {
        seed_segment(schema, false, from);
        seed_segment(schema, true, from);
    }
    schema_release(schema);
}

FUZZ_TARGET("journal", run, seed)
