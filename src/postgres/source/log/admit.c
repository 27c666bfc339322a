/* How a copy hands its table to the log.
 *
 * The log takes admissions as each transaction begins, under the mutex that guards `begun`. So a
 * transaction either began before pgs_log_admit, and is in the start that it widens, or after it,
 * and finds the table followed.
 *
 * The slot's snapshot has a start that cannot be widened. It serves for a table until the log has
 * met a change of it, which the server announces with a Relation message. Nor can a start with a
 * cut, so the log is held while that is made. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "postgres/source/log/private.h"

enum {
    FIRST_COPIES_MS = 500,
    POLL_MS = 10,
    HOLD_MS = 1000,
    HOLD_POLL_MS = 1,
};

bool pgs_log_propose(const struct source_log *log, struct schema *schema, uint64_t epoch,
                     struct error *err)
{
    return !log->listener.admit || log->listener.admit(log->listener.context, schema, epoch, err);
}

/* The caller holds the mutex. */
static void add(struct source_log *log, struct schema *schema, uint64_t epoch, uint64_t start_lsn,
                const char *cut)
{
    struct pgs_admission **link = &log->admissions;
    while (*link)
        link = &(*link)->next;
    *link = mem_new(1, sizeof **link);
    **link = (struct pgs_admission){NULL, schema_hold(schema), epoch, start_lsn, mem_strdup(cut)};
}

/* The caller holds the mutex. */
static bool reads_same_server(const struct source_log *log, const struct pgs_position *start)
{
    return log->attached && log->begun.system == start->system &&
           log->begun.timeline == start->timeline;
}

bool pgs_log_admit(struct source_log *log, struct schema *schema, uint64_t epoch,
                   struct pgs_position *start, struct error *err)
{
    pthread_mutex_lock(&log->mutex);
    bool same_server = reads_same_server(log, start);
    if (same_server) {
        if (start->lsn < log->begun.lsn)
            start->lsn = log->begun.lsn;
        add(log, schema, epoch, start->lsn, NULL);
    }
    pthread_mutex_unlock(&log->mutex);
    return same_server ||
           error_set(err, ERROR_RETRY, "the slot is not being read from the same server");
}

bool pgs_log_admit_exported(struct source_log *log, struct schema *schema, uint64_t epoch,
                            const struct pgs_position *start, const uint32_t *oids,
                            size_t oid_count)
{
    pthread_mutex_lock(&log->mutex);
    bool serves = log->exported_lsn == start->lsn;
    for (size_t i = 0; serves && i < oid_count; i++)
        serves = !map_get(&log->passed, &oids[i], sizeof *oids);
    if (serves) {
        add(log, schema, epoch, start->lsn, NULL);
        log->exported_count++;
        log->exported_ms = clock_monotonic_ms();
    }
    pthread_mutex_unlock(&log->mutex);
    return serves;
}

struct pgs_position pgs_log_hold(struct source_log *log)
{
    pthread_mutex_lock(&log->mutex);
    log->holds++;
    log->held_until_ms = clock_monotonic_ms() + HOLD_MS;
    struct pgs_position begun = log->begun;
    pthread_mutex_unlock(&log->mutex);
    return begun;
}

void pgs_log_release(struct source_log *log)
{
    pthread_mutex_lock(&log->mutex);
    log->holds--;
    pthread_mutex_unlock(&log->mutex);
}

bool pgs_log_admit_cut(struct source_log *log, struct schema *schema, uint64_t epoch,
                       const struct pgs_position *start, const char *cut,
                       const struct pgs_position *held)
{
    pthread_mutex_lock(&log->mutex);
    bool serves = reads_same_server(log, start) && log->begun.lsn == held->lsn;
    if (serves)
        add(log, schema, epoch, start->lsn, cut);
    pthread_mutex_unlock(&log->mutex);
    return serves;
}

static bool unlock_and_empty(struct source_log *log, bool follows)
{
    struct pgs_admission *next = log->admissions;
    bool any = next != NULL;
    log->admissions = NULL;
    pthread_mutex_unlock(&log->mutex);
    while (next) {
        struct pgs_admission *admission = next;
        next = next->next;
        if (follows)
            pgs_follow_admit(log->follow, admission->schema, admission->epoch, admission->start_lsn,
                             admission->cut);
        schema_release(admission->schema);
        free(admission->cut);
        free(admission);
    }
    return any;
}

bool pgs_admissions_take(struct source_log *log, uint64_t commit_lsn)
{
    pthread_mutex_lock(&log->mutex);
    while (commit_lsn && log->holds && clock_monotonic_ms() < log->held_until_ms) {
        pthread_mutex_unlock(&log->mutex);
        (void)stop_sleep(NULL, HOLD_POLL_MS);
        pthread_mutex_lock(&log->mutex);
    }
    if (commit_lsn)
        log->begun.lsn = commit_lsn + 1;
    return unlock_and_empty(log, true);
}

bool pgs_admissions_pass(struct source_log *log, uint32_t oid)
{
    pthread_mutex_lock(&log->mutex);
    if (log->exported_lsn)
        map_put(&log->passed, &oid, sizeof oid, log);
    return unlock_and_empty(log, true);
}

void pgs_admissions_discard(struct source_log *log)
{
    pthread_mutex_lock(&log->mutex);
    (void)unlock_and_empty(log, false);
}

void pgs_admissions_await_first(struct source_log *log, struct stop *stop)
{
    bool waits = false;
    do {
        pthread_mutex_lock(&log->mutex);
        waits = log->exported_count < log->reading.surveyed &&
                clock_monotonic_ms() - log->exported_ms < FIRST_COPIES_MS;
        pthread_mutex_unlock(&log->mutex);
    } while (waits && stop_sleep(stop, POLL_MS));
}
