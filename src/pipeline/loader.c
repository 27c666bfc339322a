/* A job is opened by one worker, its ranges are cut one at a time and loaded by any, and the
 * worker that finds all of them loaded builds the key. One mutex guards every job. */
#include "pipeline/loader.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pipeline/throttle.h"

enum {
    /* One range is one read view and one commit, of a fraction of a second. */
    RANGE_BYTES = 16 * 1024 * 1024,
    THROTTLE_STEP_BYTES = 64 * 1024,
    IDLE_DISCONNECT_MS = 2000,
};

enum phase {
    PHASE_QUEUED,
    PHASE_OPENING,
    PHASE_LOADING,
    PHASE_FINISHING,
    PHASE_ENDED,
};

struct job {
    struct job *next;
    struct arena arena;
    struct table_name name;
    uint32_t table_id;
    uint64_t epoch;
    struct copy copy;
    bool started;

    enum phase phase;
    unsigned workers;
    struct loaded_range *holes; /* ranges that an earlier try began and did not load */
    size_t hole_count;
    struct loaded_range rest; /* what is not yet cut into ranges */
    bool has_rest;
    bool cutting;

    atomic_uint_fast64_t rows;
    atomic_bool abandoned; /* failed or released */
    bool released;
    struct error failure;
};

struct worker {
    struct loader *loader;
    pthread_t thread;
    struct source_conn *source;
    struct sink_conn *sink;
    struct job *job;
    struct loaded_range range;
    uint64_t unpaid_bytes; /* read since paid_ms, and not yet counted against the rate */
    int64_t paid_ms;
};

struct loader {
    const struct pipeline_options *options;
    const struct source_ops *source;
    const struct sink_ops *sink;
    struct source_log *log;
    struct feed *feed;
    struct stop *stop;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct throttle throttle;
    struct job *jobs;
    struct worker *workers;
};

static void disconnect(struct worker *worker)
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
    throttle_pay(&worker->loader->throttle, worker->unpaid_bytes, worker->paid_ms,
                 worker->loader->stop);
    worker->unpaid_bytes = 0;
    worker->paid_ms = clock_monotonic_ms();
}

static bool load_row(void *context, const struct value *row, struct error *err)
{
    struct worker *worker = context;
    const struct copy *copy = &worker->job->copy;
    if (worker->job->abandoned)
        return error_set(err, ERROR_RETRY, "the copy was given up");
    worker->range.rows++;
    atomic_fetch_add_explicit(&worker->job->rows, 1, memory_order_relaxed);
    for (size_t i = 0; i < copy->schema->column_count; i++)
        worker->unpaid_bytes += row[i].kind == VALUE_BYTES ? row[i].size : sizeof row[i].integer;
    /* Other copies wait between their ranges, with no view open. */
    if (copy->one_view && worker->unpaid_bytes >= THROTTLE_STEP_BYTES)
        pay(worker);
    return worker->loader->sink->load_row(worker->sink, row, err);
}

static bool load_range(struct worker *worker, struct error *err)
{
    const struct loader *loader = worker->loader;
    const struct job *job = worker->job;
    char *seen = NULL;
    worker->paid_ms = clock_monotonic_ms();
    if (connect_both(worker, err) &&
        loader->sink->load_begin(worker->sink, job->epoch, &job->copy, err) &&
        loader->source->copy_read(worker->source, &job->copy, worker->range.range, load_row, worker,
                                  err))
        seen = loader->source->position(worker->source, err);
    worker->range.seen = seen;
    bool ok = seen && loader->sink->load_end(worker->sink, &worker->range, err);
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

static bool open_job(struct worker *worker, struct error *err)
{
    struct loader *loader = worker->loader;
    struct job *job = worker->job;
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
    }
    struct loaded_range *loaded = NULL;
    size_t count = 0;
    if (!loader->sink->load_open(worker->sink, job->table_id, job->epoch, &job->copy, &job->arena,
                                 &loaded, &count, err))
        return false;
    if (job->copy.one_view) {
        worker->range = (struct loaded_range){0};
        return load_range(worker, err);
    }
    plan_ranges(job, loaded, count);
    return count == 0 || check_loaded(worker, loaded, count, err);
}

static bool cut_and_load(struct worker *worker, struct error *err)
{
    struct loader *loader = worker->loader;
    struct job *job = worker->job;
    char *upper = NULL;
    /* Under a rate, a range is what may be read in a quarter of a second. */
    uint64_t bytes = loader->throttle.bytes_per_s / 4;
    if (!bytes || bytes > RANGE_BYTES)
        bytes = RANGE_BYTES;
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
    return load_range(worker, err);
}

static bool finish_job(struct worker *worker, struct error *err)
{
    const struct loader *loader = worker->loader;
    struct job *job = worker->job;
    if (!connect_both(worker, err))
        return false;
    if (!job->copy.end)
        job->copy.end = loader->source->position(worker->source, err);
    return job->copy.end && loader->sink->load_finish(worker->sink, job->epoch, &job->copy, err);
}

typedef bool step(struct worker *worker, struct error *err);

/* Claims what the job needs next, if this worker can do it. */
static step *claim(struct worker *worker, struct job *job)
{
    if (job->abandoned)
        return NULL;
    if (job->phase == PHASE_QUEUED) {
        job->phase = PHASE_OPENING;
        return open_job;
    }
    if (job->phase != PHASE_LOADING)
        return NULL;
    if (job->hole_count) {
        worker->range = job->holes[--job->hole_count];
        return load_range;
    }
    if (job->has_rest && !job->cutting) {
        job->cutting = true;
        return cut_and_load;
    }
    if (job->has_rest || job->workers)
        return NULL;
    job->phase = PHASE_FINISHING;
    return finish_job;
}

static void job_free(struct job *job)
{
    copy_free(&job->copy);
    arena_free(&job->arena);
    free(job);
}

static void free_if_unused(struct loader *loader, struct job *job)
{
    if (!job->released || job->workers)
        return;
    struct job **link = &loader->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    job_free(job);
}

static void end_step(struct loader *loader, struct job *job, const struct error *failure)
{
    job->workers--;
    if (failure && !job->abandoned) {
        job->failure = *failure;
        job->abandoned = true;
    }
    if (job->abandoned ? job->workers == 0 : job->phase == PHASE_FINISHING) {
        job->phase = PHASE_ENDED;
        feed_wake(loader->feed);
    } else if (job->phase == PHASE_OPENING) {
        job->phase = PHASE_LOADING;
    }
    free_if_unused(loader, job);
    pthread_cond_broadcast(&loader->changed);
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct loader *loader = worker->loader;
    pthread_mutex_lock(&loader->mutex);
    while (!stop_is_raised(loader->stop)) {
        step *next = NULL;
        for (struct job *job = loader->jobs; job && !next; job = job->next) {
            next = claim(worker, job);
            worker->job = job;
        }
        if (!next && condition_wait(&loader->changed, &loader->mutex, IDLE_DISCONNECT_MS))
            continue;
        if (next)
            worker->job->workers++;
        pthread_mutex_unlock(&loader->mutex);
        struct error err;
        bool ok = next && next(worker, &err);
        if (!ok)
            disconnect(worker);
        pthread_mutex_lock(&loader->mutex);
        if (next)
            end_step(loader, worker->job, ok ? NULL : &err);
    }
    pthread_mutex_unlock(&loader->mutex);
    disconnect(worker);
    return NULL;
}

struct loader *loader_start(const struct pipeline_options *options, struct source_log *log,
                            struct feed *feed, struct stop *stop)
{
    struct loader *loader = mem_new(1, sizeof *loader);
    *loader = (struct loader){
        .options = options,
        .source = options->source->ops,
        .sink = options->sink->ops,
        .log = log,
        .feed = feed,
        .stop = stop,
        .throttle.bytes_per_s = options->copy_bytes_per_s,
        .workers = mem_new(options->copy_workers, sizeof *loader->workers),
    };
    pthread_mutex_init(&loader->mutex, NULL);
    pthread_cond_init(&loader->changed, NULL);
    for (unsigned i = 0; i < options->copy_workers; i++) {
        loader->workers[i].loader = loader;
        loader->workers[i].thread = thread_start(work, &loader->workers[i]);
    }
    return loader;
}

void loader_finish(struct loader *loader)
{
    if (!loader)
        return;
    pthread_mutex_lock(&loader->mutex);
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->mutex);
    for (unsigned i = 0; i < loader->options->copy_workers; i++)
        pthread_join(loader->workers[i].thread, NULL);
    while (loader->jobs) {
        struct job *next = loader->jobs->next;
        job_free(loader->jobs);
        loader->jobs = next;
    }
    pthread_cond_destroy(&loader->changed);
    pthread_mutex_destroy(&loader->mutex);
    free(loader->workers);
    free(loader);
}

struct job *loader_submit(struct loader *loader, const struct table *table)
{
    struct job *job = mem_new(1, sizeof *job);
    job->name = table_name_copy(&job->arena, table_name_of(table));
    job->table_id = table->id;
    job->epoch = table->epoch;
    copy_assign(&job->copy, &table->copy);
    job->started = table->copy.start != NULL;
    pthread_mutex_lock(&loader->mutex);
    struct job **link = &loader->jobs;
    while (*link)
        link = &(*link)->next;
    *link = job;
    pthread_cond_signal(&loader->changed);
    pthread_mutex_unlock(&loader->mutex);
    return job;
}

struct job_status loader_status(struct loader *loader, const struct job *job)
{
    pthread_mutex_lock(&loader->mutex);
    bool ended = job->phase == PHASE_ENDED;
    struct job_status status = {
        .copy = job->started ? &job->copy : NULL,
        .rows = job->rows,
        .read = job->phase >= PHASE_FINISHING,
        .ended = ended,
        .failure = ended && job->abandoned ? &job->failure : NULL,
    };
    pthread_mutex_unlock(&loader->mutex);
    return status;
}

void loader_release(struct loader *loader, struct job *job)
{
    pthread_mutex_lock(&loader->mutex);
    job->abandoned = true;
    job->released = true;
    free_if_unused(loader, job);
    pthread_mutex_unlock(&loader->mutex);
}

size_t loader_job_count(struct loader *loader)
{
    size_t count = 0;
    pthread_mutex_lock(&loader->mutex);
    for (const struct job *job = loader->jobs; job; job = job->next)
        count++;
    pthread_mutex_unlock(&loader->mutex);
    return count;
}
