/* One table's copy, as the loader's workers share it, and the steps that they take on it.
 * The loader's mutex guards every job; a step runs without it. */
#pragma once

#include "pipeline/loader.h"
#include "pipeline/throttle.h"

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

    atomic_uint_fast64_t asked_bytes; /* of the source, for the next range */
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
    struct journal_stage *stage; /* of the range, if there is a journal */
    struct job *job;
    struct loaded_range range;
    uint64_t range_bytes;
    uint64_t paid_bytes; /* of those, counted against the rate until paid_ms */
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

/* Fixes the start unless the copy has one, and finds what is left to load. A copy that needs one
 * view is loaded here too. */
bool job_open(struct worker *worker, struct error *err);

/* Loads worker->range. */
bool job_load_range(struct worker *worker, struct error *err);

/* Cuts the next range off the rest, clears `cutting`, and loads it. */
bool job_cut_and_load(struct worker *worker, struct error *err);

/* Reads the copy's end, and builds the key. */
bool job_finish(struct worker *worker, struct error *err);

void worker_disconnect(struct worker *worker);
