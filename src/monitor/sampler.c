/* Three threads, so that a silent server holds up only what it alone can tell: one reads the
 * sink's state, one runs the servers' checks and asks the source, and one keeps the timeline. */
#include "monitor/sampler.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    TICK_MS = 1000,
    /* A sample costs in proportion to the tables, so with many it is taken less often. */
    PAUSE_PER_TABLE_MS = 10,
    MAX_PAUSE_MS = 10000,
    SAMPLE_GRACE_MS = 3000,
    EXAMINE_EVERY_MS = 60000,
    EXAMINE_AGAIN_MS = 10000, /* after a failure, or with no position yet */
    SOURCE_PATIENCE_MS = 10000,
};

struct sampler {
    struct sampler_options options;
    struct stop *stop;
    pthread_t threads[3];
    struct examination *_Atomic fresh_exam; /* whoever exchanges it owns it */
};

static void discard_exam(struct examination *exam)
{
    if (exam)
        examination_free(exam);
    free(exam);
}

/* Connects if need be. NULL on failure, after which *conn is NULL unless it is still usable. */
static struct status *gather(const struct sampler *sampler, struct sink_conn **conn,
                             struct error *err)
{
    const struct sampler_options *options = &sampler->options;
    const struct sink_ops *sink = options->sink->ops;
    if (!*conn && !(*conn = sink->connect(options->sink, sampler->stop, err)))
        return NULL;
    struct status *status = mem_new(1, sizeof *status);
    if (status_gather(options->source, options->sink, *conn, options->stream, status, err))
        return status;
    status_free(status);
    free(status);
    if (err->kind != ERROR_BUSY) {
        sink->close(*conn);
        *conn = NULL;
    }
    return NULL;
}

/* Returns the pause before the next one. */
static int64_t sample(struct sampler *sampler, struct sink_conn **conn,
                      const struct examination *exam)
{
    const struct sampler_options *options = &sampler->options;
    struct error err;
    struct status *status = gather(sampler, conn, &err);
    int64_t sampled_ms = clock_monotonic_ms();
    /* A reload that cuts the connection is not the warehouse's failure. */
    if (!status && stop_is_raised(sampler->stop))
        return 0;
    int64_t pause_ms = TICK_MS;
    if (status) {
        status->log = board_log(options->board, sampled_ms);
        pause_ms += PAUSE_PER_TABLE_MS * (int64_t)status->table_count;
    }
    if (pause_ms > MAX_PAUSE_MS)
        pause_ms = MAX_PAUSE_MS;

    const struct symptoms symptoms = {.exam = exam,
                                      .sink = options->sink,
                                      .conn = *conn,
                                      .status = status,
                                      .failure = status ? NULL : &err,
                                      .max_lag_ms = options->max_lag_ms};
    struct diagnosis *diagnosis = mem_new(1, sizeof *diagnosis);
    diagnosis_make(&symptoms, diagnosis);
    if (*conn && diagnosis->conn_failed) {
        options->sink->ops->close(*conn);
        *conn = NULL;
    }
    board_post(options->board, status, diagnosis, pause_ms + SAMPLE_GRACE_MS, sampled_ms);
    return pause_ms;
}

static void *keep_sampling(void *context)
{
    struct sampler *sampler = context;
    struct sink_conn *conn = NULL;
    struct examination *exam = NULL;
    do {
        struct examination *fresh = atomic_exchange(&sampler->fresh_exam, NULL);
        if (fresh) {
            discard_exam(exam);
            exam = fresh;
        }
    } while (stop_sleep(sampler->stop, sample(sampler, &conn, exam)));
    if (conn)
        sampler->options.sink->ops->close(conn);
    discard_exam(exam);
    return NULL;
}

/* True if the source has the log that the stream needs. */
static bool ask_source(const struct sampler *sampler)
{
    const struct sampler_options *options = &sampler->options;
    struct error err;
    struct sink_conn *conn = NULL;
    struct status *status = gather(sampler, &conn, &err);
    if (conn)
        options->sink->ops->close(conn);
    if (!status)
        return false;
    status_ask_source(status, options->source, SOURCE_PATIENCE_MS, sampler->stop);
    if (!stop_is_raised(sampler->stop))
        board_post_log(options->board, &status->log, clock_monotonic_ms());
    bool kept = status->log.state == LOG_KEPT;
    status_free(status);
    free(status);
    return kept;
}

/* True if both servers pass. */
static bool examine(struct sampler *sampler)
{
    struct examination *exam = mem_new(1, sizeof *exam);
    examination_run(exam, sampler->options.source, sampler->options.sink, sampler->stop);
    bool passed = !report_stops_run(&exam->source) && !report_stops_run(&exam->sink);
    discard_exam(stop_is_raised(sampler->stop) ? exam
                                               : atomic_exchange(&sampler->fresh_exam, exam));
    return passed;
}

/* A server that goes or comes back changes the agent's activity, which is a cue to look again. */
static void *keep_examining(void *context)
{
    struct sampler *sampler = context;
    enum activity examined = ACTIVITY_COUNT;
    int64_t due_ms = 0;
    while (stop_sleep(sampler->stop, TICK_MS)) {
        enum activity activity = sampler->options.vitals->activity;
        if (activity == examined && clock_monotonic_ms() < due_ms)
            continue;
        examined = activity;
        bool passed = examine(sampler);
        bool kept = ask_source(sampler);
        due_ms = clock_monotonic_ms() + (passed && kept ? EXAMINE_EVERY_MS : EXAMINE_AGAIN_MS);
    }
    return NULL;
}

static void *keep_recording(void *context)
{
    struct sampler *sampler = context;
    do
        board_record(sampler->options.board, clock_monotonic_ms());
    while (stop_sleep(sampler->stop, TICK_MS));
    return NULL;
}

struct sampler *sampler_start(const struct sampler_options *options, struct stop *stop)
{
    struct sampler *sampler = mem_new(1, sizeof *sampler);
    sampler->options = *options;
    sampler->stop = stop_new(stop);
    sampler->threads[0] = thread_start("sampler", keep_sampling, sampler);
    sampler->threads[1] = thread_start("examiner", keep_examining, sampler);
    sampler->threads[2] = thread_start("timeline", keep_recording, sampler);
    return sampler;
}

void sampler_finish(struct sampler *sampler)
{
    if (!sampler)
        return;
    stop_raise(sampler->stop);
    for (size_t i = 0; i < COUNT_OF(sampler->threads); i++)
        pthread_join(sampler->threads[i], NULL);
    discard_exam(sampler->fresh_exam);
    stop_free(sampler->stop);
    free(sampler);
}
