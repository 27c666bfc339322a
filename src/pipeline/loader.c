/* A job is opened by one worker, its ranges are cut one at a time and loaded by any, and the
 * worker that finds all of them loaded builds the key. */
#include <stdlib.h>

#include "base/mem.h"
#include "pipeline/job.h"

enum {
    IDLE_DISCONNECT_MS = 2000,
};

typedef bool step(struct worker *worker, struct error *err);

/* Claims what the job needs next, if this worker can do it. */
static step *claim(struct worker *worker, struct job *job)
{
    if (job->abandoned)
        return NULL;
    if (job->phase == PHASE_QUEUED) {
        job->phase = PHASE_OPENING;
        return job_open;
    }
    if (job->phase != PHASE_LOADING)
        return NULL;
    if (job->hole_count) {
        worker->range = job->holes[--job->hole_count];
        return job_load_range;
    }
    if (job->has_rest && !job->cutting) {
        job->cutting = true;
        return job_cut_and_load;
    }
    if (job->has_rest || job->workers)
        return NULL;
    job->phase = PHASE_FINISHING;
    return job_finish;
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
            worker_disconnect(worker);
        pthread_mutex_lock(&loader->mutex);
        if (next)
            end_step(loader, worker->job, ok ? NULL : &err);
    }
    pthread_mutex_unlock(&loader->mutex);
    worker_disconnect(worker);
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
        loader->workers[i].thread = thread_start("loader", work, &loader->workers[i]);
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

struct job *loader_submit(struct loader *loader, const struct table *table, bool spoiled)
{
    struct job *job = mem_new(1, sizeof *job);
    job->name = table_name_copy(&job->arena, table_name_of(table));
    job->table_id = table->id;
    job->epoch = table->epoch;
    copy_assign(&job->copy, &table->copy);
    job->started = table->copy.start != NULL;
    if (!job->started)
        job->copy.one_view = spoiled;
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
