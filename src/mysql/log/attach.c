#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "mysql/commits.h"
#include "mysql/dump.h"
#include "mysql/log/state.h"

/* What the hosts said, when none continues from the position. */
struct search {
    struct source_conn *first; /* the first that answered; its gap is `gap` */
    struct error gap;
    bool may_change; /* one is only behind, or did not answer */
};

static struct source_conn *find_continuation(struct source_log *log, struct search *search,
                                             struct error *err)
{
    const struct source_options *options = log->source->options;
    size_t first_host = log->source->host;
    for (size_t i = 0; i < options->host_count; i++) {
        struct source_conn *conn =
            conn_open_host(log->source, (first_host + i) % options->host_count, log->stop, err);
        bool behind = false;
        if (conn && dump_continues(conn->client, options, conn->host, log->stop, &log->position,
                                   &behind, err))
            return conn;
        bool gap = conn && err->kind == ERROR_GAP;
        search->may_change = search->may_change || behind || !gap;
        if (gap && !search->first) {
            search->first = conn;
            search->gap = *err;
        } else if (conn) {
            conn_close(conn);
        }
    }
    return NULL;
}

static bool still_hoping(struct source_log *log, const struct search *search)
{
    int64_t now_ms = clock_monotonic_ms();
    if (!log->behind_since_ms)
        log->behind_since_ms = now_ms;
    return search->may_change &&
           now_ms - log->behind_since_ms < log->source->options->failover_wait_ms;
}

/* Sets log->conn, and *gap if that server does not continue from the position. */
static bool choose_server(struct source_log *log, bool *gap, struct error *err)
{
    if (!log->has_position || log->unreadable) {
        *gap = true;
        struct error cause = log->last_strike;
        log->conn = conn_open(&log->source->base, log->stop, err);
        if (log->conn)
            *err = cause;
        return log->conn != NULL;
    }
    struct search search = {0};
    log->conn = find_continuation(log, &search, err);
    if (!log->conn && search.first) {
        *err = search.gap;
        *gap = !still_hoping(log, &search);
        if (*gap) {
            log->conn = search.first;
            return true;
        }
        err->kind = ERROR_BUSY;
        error_hint(err, "Waiting for it to catch up, or for another host.");
    }
    if (search.first)
        conn_close(search.first);
    return log->conn != NULL;
}

static bool restart_at_head(struct source_log *log, const struct error *cause, struct error *err)
{
    /* A table that is created before the head must be in the survey. */
    if (!dump_pin_gtids(log->conn->client, &log->head, err) ||
        !dump_find_anchor(log->source->options, log->conn->host, log->stop, &log->head, err) ||
        !commits_await_head(log->conn, err))
        return false;
    bool had_position = log->has_position;
    pthread_mutex_lock(&log->mutex);
    admissions_take(log, true);
    position_copy(&log->position, &log->head);
    log->has_position = true;
    pthread_mutex_unlock(&log->mutex);
    registry_clear(&log->registry);
    while (log->prepared)
        prepared_remove(&log->prepared);
    log->unreadable = false;
    log->strikes = 0;
    struct record record = {.kind = RECORD_GAP, .text = cause->message};
    return !had_position || log->listener.record(log->listener.context, &record, err);
}

/* MariaDB's GTIDs could make a transaction on the next server look older than a copy. */
static void forget_passed_starts(struct source_log *log)
{
    size_t at = 0;
    for (struct followed *table; (table = registry_next(&log->registry, &at));)
        if (table->has_start && position_covers(&log->position, &table->start))
            table->has_start = false;
}

/* On another server only the GTIDs hold, until its log says where they are. */
static void adopt_server(struct source_log *log)
{
    struct position *position = &log->position;
    pthread_mutex_lock(&log->mutex);
    if (strcmp(position->server, log->head.server) != 0) {
        forget_passed_starts(log);
        memcpy(position->server, log->head.server, sizeof position->server);
        position->file[0] = position->anchor.file[0] = '\0';
        position->offset = 0;
    }
    log->attached = true;
    pthread_mutex_unlock(&log->mutex);
}

static bool announce(struct source_log *log, bool moved, struct error *err)
{
    struct survey survey = {0};
    const struct server_info *server = client_server(log->conn->client);
    log->format = (struct binlog_format){.checksums = server->checksums};
    log->file[0] = '\0';
    log->offset = 0;
    bool current = position_covers(&log->position, &log->head);
    if (!transaction_pass(log, current ? clock_wall_us() : 0, err) ||
        !conn_survey(log->conn, &survey, err) ||
        !dump_start(log->conn->client, &log->position, err)) {
        arena_free(&survey.arena);
        return false;
    }
    survey.moved = moved;
    log_info("reading the binlog of %s (%s)", server->address, server->version_text);
    return log->listener.attached(log->listener.context, &survey, err);
}

bool attach(struct source_log *log, struct error *err)
{
    const struct source_options *options = log->source->options;
    bool gap = false;
    if (!choose_server(log, &gap, err))
        return false;
    struct error cause = *err;
    if (gap && log->has_position && options->hold_on_gap)
        return false;
    log->behind_since_ms = 0;
    log->source->host = (size_t)(log->conn->host - options->hosts);
    log->registry.fold_case = client_server(log->conn->client)->fold_case;
    bool moved = strcmp(log->position.server, client_server(log->conn->client)->identity) != 0;
    position_free(&log->head);
    if (!dump_head(log->conn->client, &log->head, err) ||
        (gap && !restart_at_head(log, &cause, err)))
        return false;
    adopt_server(log);
    return announce(log, moved, err);
}
