#include "pipeline/job.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"

enum {
    /* One range is one read view and one commit, of a fraction of a second. */
    RANGE_BYTES = 16 * 1024 * 1024,
    FIRST_RANGE_DIVISOR = 8,
    THROTTLE_STEP_BYTES = 64 * 1024,
    VITALS_STEP_ROWS = 1024,
};

void worker_disconnect(struct worker *worker)
{
    if (worker->source)
        worker->loader->source->close(worker->source);
    if (worker->sink)
        worker->loader->sink->close(worker->sink);
    worker->source = NULL;
    worker->sink = NULL;
}

static bool connect_both(struct worker *worker, struct error *err)
{
    const struct loader *loader = worker->loader;
    if (!worker->source)
        worker->source = loader->source->connect(loader->options->source, loader->stop, err);
    if (worker->source && !worker->sink)
        worker->sink = loader->sink->connect(loader->options->sink, loader->stop, err);
    return worker->source && worker->sink;
}

static void pay(struct worker *worker)
{
    throttle_pay(&worker->loader->throttle, worker->range_bytes - worker->paid_bytes,
                 worker->paid_ms, worker->loader->stop);
    worker->paid_bytes = worker->range_bytes;
    worker->paid_ms = clock_monotonic_ms();
}

static bool load_row(void *context, const struct value *row, struct error *err)
{
    struct worker *worker = context;
    const struct copy *copy = &worker->job->copy;
    if (worker->job->abandoned)
        return error_set(err, ERROR_RETRY, "the copy was given up");
    if (++worker->range.rows % VITALS_STEP_ROWS == 0)
        worker->loader->options->vitals->copied_rows += VITALS_STEP_ROWS;
    atomic_fetch_add_explicit(&worker->job->rows, 1, memory_order_relaxed);
    for (size_t i = 0; i < copy->schema->column_count; i++)
        worker->range_bytes += row[i].kind == VALUE_BYTES ? row[i].size : sizeof row[i].integer;
    /* Other copies wait between their ranges, with no view open. */
    if (copy->one_view && worker->range_bytes - worker->paid_bytes >= THROTTLE_STEP_BYTES)
        pay(worker);
    const struct journal *journal = worker->loader->options->journal;
    return (!journal || journal->ops->stage_row(worker->stage, row, err)) &&
           worker->loader->sink->load_row(worker->sink, row, err);
}

static bool open_stage(struct worker *worker, struct error *err)
{
    struct journal *journal = worker->loader->options->journal;
    const struct job *job = worker->job;
    if (journal)
        worker->stage = journal->ops->stage_open(journal, job->epoch, worker->range.number,
                                                 job->copy.schema, err);
    return !journal || worker->stage;
}

/* A range counts as loaded once the sink says so, and by then it must be durable here too. */
static bool close_stage(struct worker *worker, bool whole, struct error *err)
{
    const struct journal *journal = worker->loader->options->journal;
    struct journal_stage *stage = worker->stage;
    worker->stage = NULL;
    if (stage && !whole)
        journal->ops->stage_abandon(stage);
    return whole && (!stage || journal->ops->stage_end(stage, err));
}

static bool resume_stages(struct worker *worker, const struct loaded_range *loaded, size_t count,
                          struct error *err)
{
    struct journal *journal = worker->loader->options->journal;
    struct job *job = worker->job;
    if (!journal)
        return true;
    uint64_t *numbers = arena_new(&job->arena, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = loaded[i].number;
    return journal->ops->stage_resume(journal, job->epoch, numbers, count, err);
}

bool job_load_range(struct worker *worker, struct error *err)
{
    const struct loader *loader = worker->loader;
    const struct job *job = worker->job;
    char *seen = NULL;
    worker->range_bytes = worker->paid_bytes = 0;
    worker->paid_ms = clock_monotonic_ms();
    if (connect_both(worker, err) && open_stage(worker, err) &&
        loader->sink->load_begin(worker->sink, job->epoch, &job->copy, err) &&
        loader->source->copy_read(worker->source, &job->copy, worker->range.range, load_row, worker,
                                  err))
        seen = loader->source->position(worker->source, err);
    loader->options->vitals->copied_rows += worker->range.rows % VITALS_STEP_ROWS;
    worker->range.seen = seen;
    bool ok = close_stage(worker, seen != NULL, err) &&
              loader->sink->load_end(worker->sink, &worker->range, err) &&
              fault_pass(FAULT_RANGE_LOADED, err);
    free(seen);
    pay(worker);
    return ok;
}

/* After a failover, loaded rows may show transactions that the new server never got. */
static bool check_loaded(struct worker *worker, const struct loaded_range *loaded, size_t count,
                         struct error *err)
{
    const struct source_ops *source = worker->loader->source;
    char *now = source->position(worker->source, err);
    bool ok = now != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = source->covers(now, loaded[i].seen) ||
             error_set(err, ERROR_STALE, "its loaded rows are newer than the source");
    free(now);
    return ok;
}

/* Finds what the loaded ranges leave out. Numbers were given out in key order, so the one after
 * a hole's lower neighbour is free. */
static void plan_ranges(struct job *job, const struct loaded_range *loaded, size_t count)
{
    job->holes = arena_new(&job->arena, count, sizeof *job->holes);
    job->has_rest = true;
    for (size_t i = 0; i < count; i++) {
        const char *from = job->rest.range.lower;
        const char *to = loaded[i].range.lower;
        if (to && (!from || strcmp(from, to) != 0))
            job->holes[job->hole_count++] =
                (struct loaded_range){.number = job->rest.number, .range = {from, to}};
        job->rest = (struct loaded_range){.number = loaded[i].number + 1,
                                          .range.lower = loaded[i].range.upper};
        job->has_rest = loaded[i].range.upper != NULL;
        job->rows += loaded[i].rows;
    }
}

/* Under a rate, a range is what may be read in a quarter of a second. */
static uint64_t range_goal(const struct loader *loader)
{
    uint64_t bytes = loader->throttle.bytes_per_s / 4;
    return bytes && bytes < RANGE_BYTES ? bytes : RANGE_BYTES;
}

/* The source cuts by statistics, which can be far out. So the first range is small, and
 * each corrects the next. */
static uint64_t next_ask(const struct loader *loader, uint64_t asked, uint64_t got)
{
    uint64_t goal = range_goal(loader);
    uint64_t ask = got ? asked * goal / got + 1 : goal;
    if (ask > 2 * asked)
        ask = 2 * asked;
    return ask < goal ? ask : goal;
}

bool job_open(struct worker *worker, struct error *err)
{
    struct loader *loader = worker->loader;
    struct job *job = worker->job;
    job->asked_bytes = range_goal(loader) / FIRST_RANGE_DIVISOR;
    if (!connect_both(worker, err))
        return false;
    if (!job->copy.start) {
        int64_t version = job->copy.version;
        if (!loader->source->copy_begin(worker->source, loader->log, job->name, job->epoch,
                                        &job->copy, err))
            return false;
        job->copy.version = version;
        pthread_mutex_lock(&loader->mutex);
        job->started = true;
        pthread_mutex_unlock(&loader->mutex);
        feed_wake(loader->feed);
        if (!fault_pass(FAULT_COPY_STARTED, err))
            return false;
    }
    struct loaded_range *loaded = NULL;
    size_t count = 0;
    if (!loader->sink->load_open(worker->sink, job->table_id, job->epoch, &job->copy, &job->arena,
                                 &loaded, &count, err) ||
        !resume_stages(worker, loaded, count, err))
        return false;
    if (job->copy.one_view) {
        worker->range = (struct loaded_range){0};
        return job_load_range(worker, err);
    }
    plan_ranges(job, loaded, count);
    return count == 0 || check_loaded(worker, loaded, count, err);
}

bool job_cut_and_load(struct worker *worker, struct error *err)
{
    struct loader *loader = worker->loader;
    struct job *job = worker->job;
    char *upper = NULL;
    uint64_t bytes = job->asked_bytes;
    if (!connect_both(worker, err) ||
        !loader->source->copy_split(worker->source, &job->copy, job->rest.range.lower, bytes,
                                    &upper, err))
        return false;
    pthread_mutex_lock(&loader->mutex);
    worker->range = job->rest;
    worker->range.range.upper = job->rest.range.lower = arena_strdup(&job->arena, upper);
    job->rest.number++;
    job->has_rest = upper != NULL;
    job->cutting = false;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->mutex);
    free(upper);
    if (!job_load_range(worker, err))
        return false;
    job->asked_bytes = next_ask(loader, bytes, worker->range_bytes);
    return true;
}

bool job_finish(struct worker *worker, struct error *err)
{
    const struct loader *loader = worker->loader;
    struct journal *journal = loader->options->journal;
    struct job *job = worker->job;
    if (!connect_both(worker, err))
        return false;
    if (!job->copy.end)
        job->copy.end = loader->source->position(worker->source, err);
    return job->copy.end && fault_pass(FAULT_BEFORE_LOAD_FINISH, err) &&
           (!journal || journal->ops->stage_finish(journal, job->epoch, err)) &&
           loader->sink->load_finish(worker->sink, job->epoch, &job->copy, err) &&
           fault_pass(FAULT_AFTER_LOAD_FINISH, err);
}
