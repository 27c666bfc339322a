#include "mysql/log/lookout.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "mysql/hosts.h"
#include "mysql/log/state.h"

enum {
    TICK_MS = 250,
    SILENT_MS = 1500, /* a heartbeat is overdue */
    /* Between looks at the hosts: while the dump is silent, has only heartbeats, or flows. */
    SILENT_LOOK_MS = 500,
    QUIET_LOOK_MS = 2000,
    BUSY_LOOK_MS = 10000,
    /* Only a new connection shows that an address has moved, but each is a TLS handshake and a line
     * in the audit log. So logins grow rare, except while a failover may be under way. */
    RARE_LOGIN_MS = 60000,
    FAILOVER_MS = 120000,
    FIRST_PATIENT_MS = 4000,
    PATIENT_EVERY_MS = 30000,
};

struct lookout {
    struct source_log *log;
    size_t host;
    const char *address;
    struct stop *stop;
    pthread_t thread;
    _Atomic int64_t waiting_since_ms; /* 0 while the log's thread is at work */

    struct hosts hosts;     /* as last seen, with their connections */
    int64_t logged_in_ms;   /* when those were made */
    int64_t login_pause_ms; /* until the next, if the dump is quiet */
    int64_t eager_until_ms; /* the pause does not grow before this */
    int64_t patient_at_ms;
    bool detached; /* the dump's server, when it last answered */

    struct position read; /* the log's position */
    int64_t moved_ms;     /* when that was last seen to change */
    struct position due;  /* an end of this server's binlog, until the log has read that far */
    bool warned;
    bool ended_dump;
    bool saw_primary;
    struct error reason;
};

void lookout_begin_wait(struct lookout *lookout)
{
    atomic_store_explicit(&lookout->waiting_since_ms, clock_coarse_ms(), memory_order_relaxed);
}

int64_t lookout_end_wait(struct lookout *lookout)
{
    int64_t since_ms = lookout->waiting_since_ms;
    atomic_store_explicit(&lookout->waiting_since_ms, 0, memory_order_relaxed);
    return since_ms;
}

static void note_position(struct lookout *lookout)
{
    struct source_log *log = lookout->log;
    pthread_mutex_lock(&log->mutex);
    if (log->transaction.open || !position_covers(&lookout->read, &log->position))
        lookout->moved_ms = clock_monotonic_ms();
    position_copy(&lookout->read, &log->position);
    pthread_mutex_unlock(&log->mutex);
}

static bool is_silent(const struct lookout *lookout)
{
    int64_t since_ms = lookout->waiting_since_ms;
    return since_ms && clock_monotonic_ms() - since_ms >= SILENT_MS;
}

static bool is_quiet(const struct lookout *lookout)
{
    return lookout->waiting_since_ms && clock_monotonic_ms() - lookout->moved_ms >= SILENT_MS;
}

/* SET gtid_purged says that data came by another way, and leaves no trace in the binlog. */
static bool check_all_logged(struct lookout *lookout, struct error *err)
{
    const struct position *read = &lookout->read;
    struct position *due = &lookout->due;
    if (!due->file[0] ||
        position_compare_places(read->file, read->offset, due->file, due->offset) < 0)
        return true;
    bool logged = position_covers(read, due);
    position_free(due);
    return logged || error_set(err, ERROR_RETRY, "%s has transactions that its binlog lacks",
                               lookout->address);
}

static bool left_behind(const struct lookout *lookout, const struct host *other, struct error *err)
{
    return error_set(err, ERROR_RETRY, "%s gets no transactions, and %s has taken its place",
                     lookout->address, client_server(other->conn->client)->address);
}

/* The server takes no new connection, so what the log has read must stand for what it has. */
static bool check_absent(const struct lookout *lookout, const struct host *other, struct error *err)
{
    if (!host_has_all(other, &lookout->read))
        return true;
    if (is_silent(lookout))
        return error_set(err, ERROR_RETRY, "%s has gone silent", lookout->address);
    return !is_quiet(lookout) || other->role != ROLE_PRIMARY ||
           !host_has_more(other, &lookout->read) || left_behind(lookout, other, err);
}

static void warn_of_rival(struct lookout *lookout, const struct host *own, const struct host *other)
{
    if (lookout->warned || own->role != ROLE_PRIMARY || other->role != ROLE_PRIMARY ||
        !host_has_more(other, &own->head) || !host_has_more(own, &other->head))
        return;
    lookout->warned = true;
    log_warn("%s and %s are both writable, and each has transactions that the other lacks; "
             "staying with the first. Set read_only on the one that is not the primary.",
             lookout->address, client_server(other->conn->client)->address);
}

static bool check_hosts(struct lookout *lookout, const struct hosts *hosts, struct error *err)
{
    const struct host *own = &hosts->all[lookout->host];
    if (own->conn && strcmp(own->head.server, lookout->read.server) != 0)
        return error_set(err, ERROR_RETRY, "another server now answers at %s", lookout->address);
    if (own->superseded_by && (is_quiet(lookout) || is_silent(lookout)))
        return left_behind(lookout, own->superseded_by, err);
    if (own->conn && !lookout->due.file[0])
        position_copy(&lookout->due, &own->head);
    for (const struct host *other = hosts->all; other < hosts->all + hosts->count; other++) {
        if (other->conn && own->conn)
            warn_of_rival(lookout, own, other);
        else if (other->conn && !check_absent(lookout, other, err))
            return false;
    }
    return true;
}

static bool judge(struct lookout *lookout, struct error *err)
{
    const struct host *own = &lookout->hosts.all[lookout->host];
    if (own->conn && own->role == ROLE_DETACHED && !lookout->detached) {
        lookout->eager_until_ms = clock_monotonic_ms() + FAILOVER_MS;
        lookout->patient_at_ms = clock_monotonic_ms() + FIRST_PATIENT_MS;
    }
    if (own->conn)
        lookout->detached = own->role == ROLE_DETACHED;
    note_position(lookout);
    return stop_is_raised(lookout->stop) || check_hosts(lookout, &lookout->hosts, err);
}

/* Whether the open connections show nothing amiss. Only new ones can end the dump. */
static bool glance(struct lookout *lookout)
{
    struct error ignored;
    return lookout->hosts.count && !is_silent(lookout) &&
           hosts_refresh(lookout->log->source, &lookout->hosts) && judge(lookout, &ignored);
}

/* A successor that is far away never answers within a second of the server that it replaced. But
 * waiting each time would let a dead host hold up a promotion. */
static enum patience next_patience(struct lookout *lookout, int64_t now_ms)
{
    if (!lookout->detached || is_silent(lookout) || now_ms < lookout->patient_at_ms)
        return PATIENCE_FOR_ANY;
    lookout->patient_at_ms = now_ms + PATIENT_EVERY_MS;
    return PATIENCE_FOR_PRIMARY;
}

static bool look(struct lookout *lookout, int64_t now_ms, bool busy, struct error *err)
{
    bool settled = glance(lookout);
    if (busy || now_ms < lookout->eager_until_ms)
        lookout->login_pause_ms = QUIET_LOOK_MS;
    if (settled &&
        now_ms - lookout->logged_in_ms < (busy ? RARE_LOGIN_MS : lookout->login_pause_ms))
        return true;
    lookout->logged_in_ms = now_ms;
    if (settled && !busy)
        backoff_next(&lookout->login_pause_ms, RARE_LOGIN_MS);
    hosts_free(&lookout->hosts);
    lookout->hosts = hosts_ask(lookout->log->source, next_patience(lookout, now_ms), lookout->stop);
    return judge(lookout, err);
}

static int64_t look_interval_ms(const struct lookout *lookout)
{
    if (is_silent(lookout))
        return SILENT_LOOK_MS;
    return is_quiet(lookout) ? QUIET_LOOK_MS : BUSY_LOOK_MS;
}

static void *run(void *context)
{
    struct lookout *lookout = context;
    int64_t looked_ms = clock_monotonic_ms();
    bool ok = true;
    while (ok && stop_sleep(lookout->stop, TICK_MS)) {
        note_position(lookout);
        int64_t now_ms = clock_monotonic_ms();
        int64_t interval_ms = look_interval_ms(lookout);
        if (now_ms - looked_ms >= interval_ms) {
            looked_ms = now_ms;
            ok = look(lookout, now_ms, interval_ms == BUSY_LOOK_MS, &lookout->reason);
        }
        ok = ok && check_all_logged(lookout, &lookout->reason);
    }
    lookout->saw_primary = hosts_have_primary(&lookout->hosts);
    hosts_free(&lookout->hosts);
    lookout->ended_dump = !ok;
    if (!ok)
        stop_raise(lookout->log->stop);
    return NULL;
}

struct lookout *lookout_start(struct source_log *log)
{
    struct lookout *lookout = mem_new(1, sizeof *lookout);
    lookout->log = log;
    lookout->host = (size_t)(log->conn->host - log->source->options->hosts);
    lookout->address = client_server(log->conn->client)->address;
    lookout->login_pause_ms = QUIET_LOOK_MS;
    lookout->stop = stop_new(log->stop);
    lookout->thread = thread_start("lookout", run, lookout);
    return lookout;
}

void lookout_finish(struct lookout *lookout, struct error *err)
{
    stop_raise(lookout->stop);
    pthread_join(lookout->thread, NULL);
    if (lookout->ended_dump && err->kind == ERROR_RETRY)
        *err = lookout->reason;
    lookout->log->expects_primary = lookout->ended_dump && lookout->saw_primary;
    stop_free(lookout->stop);
    position_free(&lookout->read);
    position_free(&lookout->due);
    free(lookout);
}
