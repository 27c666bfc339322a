#include "pipeline/reader.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mem.h"
#include "pipeline/cascade.h"

enum {
    SPILL_AT_BYTES = 4 * 1024 * 1024,
    RETRY_MAX_MS = 1000,
};

struct reader {
    const struct pipeline_options *options;
    struct feed *feed;
    struct stop *stop;
    struct source_log *log;
    pthread_t thread;
    int64_t delay_ms;
    bool broken; /* a listener's call failed, so the log's state is ahead of the feed */

    /* The open transaction. Notice that a table is no longer followed, or that the outcome
     * comes later, goes before the rows, so that they are not applied. */
    struct buffer begin;
    struct buffer provenance;
    struct buffer notices;
    struct buffer ahead;
    struct map in_ahead; /* by their bytes */
    struct spill *spill;
    struct buffer records;
};

static bool on_attached(void *context, struct survey *survey, struct error *err)
{
    (void)err;
    struct reader *reader = context;
    feed_add_survey(reader->feed, survey);
    return true;
}

static bool spill_records(struct reader *reader, struct error *err)
{
    if (!reader->spill)
        reader->spill = spill_open(reader->options->spill_dir, err);
    reader->broken =
        !reader->spill || !spill_write(reader->spill, buffer_span(&reader->records), err);
    buffer_clear(&reader->records, (size_t)2 * SPILL_AT_BYTES);
    return !reader->broken;
}

static void announce_cascade(struct reader *reader, struct record record)
{
    struct buffer *ahead = &reader->ahead;
    size_t start = ahead->size;
    record.kind = RECORD_CASCADE_AHEAD;
    record_pack(&record, ahead);
    if (map_put(&reader->in_ahead, ahead->bytes + start, ahead->size - start, reader))
        ahead->size = start;
}

static void forget_cascades(struct reader *reader)
{
    reader->ahead.size = 0;
    if (reader->in_ahead.count)
        map_free(&reader->in_ahead, NULL);
}

static bool on_record(void *context, const struct record *record, struct error *err)
{
    struct reader *reader = context;
    if (record->kind == RECORD_PROVENANCE) {
        record_pack(record, &reader->provenance);
        return true;
    }
    bool notice = record->kind == RECORD_RECOPY || record->kind == RECORD_SUPERSEDED ||
                  record->kind == RECORD_PREPARE;
    if (cascade_is_record(record) && (reader->spill || reader->records.size))
        announce_cascade(reader, *record);
    record_pack(record, notice ? &reader->notices : &reader->records);
    return reader->records.size < SPILL_AT_BYTES || spill_records(reader, err);
}

static uint64_t on_mark(void *context)
{
    const struct reader *reader = context;
    return (reader->spill ? spill_size(reader->spill) : 0) + reader->records.size;
}

static void on_rewind(void *context, uint64_t mark)
{
    struct reader *reader = context;
    uint64_t spilled = on_mark(reader) - reader->records.size;
    reader->records.size = mark > spilled ? mark - spilled : 0;
    if (mark == 0) {
        forget_cascades(reader);
        spill_close(reader->spill);
        reader->spill = NULL;
    } else if (mark < spilled) {
        spill_truncate(reader->spill, mark);
    }
}

static bool on_commit(void *context, const char *position, int64_t time_us, struct error *err)
{
    struct reader *reader = context;
    if (reader->spill && !spill_records(reader, err))
        return false;
    if (reader->spill || reader->records.size || reader->notices.size)
        record_pack(&(struct record){.kind = RECORD_BEGIN, .time_us = time_us}, &reader->begin);
    else
        reader->provenance.size = 0;
    struct span parts[] = {buffer_span(&reader->begin), buffer_span(&reader->provenance),
                           buffer_span(&reader->notices), buffer_span(&reader->ahead),
                           buffer_span(&reader->records)};
    reader->broken =
        !feed_add(reader->feed, parts, COUNT_OF(parts), reader->spill, position, time_us);
    reader->spill = NULL;
    reader->begin.size = reader->provenance.size = reader->notices.size = reader->records.size = 0;
    forget_cascades(reader);
    if (time_us)
        reader->delay_ms = 0;
    return !reader->broken || error_set(err, ERROR_RETRY, "the stream is stopping");
}

static void *run(void *context)
{
    struct reader *reader = context;
    do {
        struct error err;
        reader->options->source->ops->log_run(reader->log, reader->stop, &err);
        on_rewind(reader, 0);
        feed_add_failure(reader->feed, &err, reader->broken);
    } while (!reader->broken &&
             stop_sleep(reader->stop, backoff_next(&reader->delay_ms, RETRY_MAX_MS)));
    return NULL;
}

struct reader *reader_start(const struct pipeline_options *options,
                            const struct checkpoint *checkpoint, struct feed *feed,
                            struct stop *stop, struct error *err)
{
    struct reader *reader = mem_new(1, sizeof *reader);
    *reader = (struct reader){.options = options, .feed = feed, .stop = stop};
    struct listener listener = {
        .context = reader,
        .attached = on_attached,
        .record = on_record,
        .commit = on_commit,
        .mark = on_mark,
        .rewind = on_rewind,
        .in_full = options->journal != NULL,
    };
    reader->log = options->source->ops->log_new(options->source, checkpoint, listener, err);
    if (!reader->log) {
        free(reader);
        return NULL;
    }
    reader->thread = thread_start("reader", run, reader);
    return reader;
}

void reader_finish(struct reader *reader)
{
    if (!reader)
        return;
    pthread_join(reader->thread, NULL);
    reader->options->source->ops->log_free(reader->log);
    buffer_free(&reader->begin);
    buffer_free(&reader->provenance);
    buffer_free(&reader->notices);
    buffer_free(&reader->ahead);
    buffer_free(&reader->records);
    free(reader);
}

struct source_log *reader_log(const struct reader *reader)
{
    return reader->log;
}
