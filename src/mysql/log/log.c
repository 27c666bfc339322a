#include <stdlib.h>

#include "base/mem.h"
#include "mysql/charset_lookup.h"
#include "mysql/dump.h"
#include "mysql/log/lookout.h"
#include "mysql/log/state.h"

enum {
    /* Damage on the way here passes with a new connection; damage in the file does not. */
    MAX_STRIKES = 3,
};

static bool look_up_charset(void *context, const char *charset, struct span prefix,
                            struct arena *arena, struct span characters[256], struct error *err)
{
    struct source_log *log = context;
    if (!log->side)
        log->side = conn_open(&log->source->base, log->stop, err);
    return log->side &&
           charset_lookup_on_server(log->side->client, charset, prefix, arena, characters, err);
}

static bool follow_stored(struct source_log *log, const struct table *table, struct error *err)
{
    if (table->state == TABLE_DROPPED)
        return true;
    struct followed *followed = registry_get(&log->registry, table_name_of(table));
    followed->wanted = followed->noticed = true;
    if (!table->schema)
        return true;
    struct position start = {0};
    bool ok = !table->copy.start || position_parse(table->copy.start, &start, err);
    if (ok)
        followed_begin(followed, table->schema, table->epoch, table->copy.start ? &start : NULL);
    position_free(&start);
    return ok;
}

struct source_log *log_new(struct source *source, const struct checkpoint *checkpoint,
                           struct listener listener, struct error *err)
{
    struct source_log *log = mem_new(1, sizeof *log);
    pthread_mutex_init(&log->mutex, NULL);
    log->source = (struct mysql_source *)source;
    log->listener = listener;
    log->registry.filter = &log->source->options->filter;
    log->charsets = charsets_new(look_up_charset, log);
    log->payload = payload_new();
    log->has_position = checkpoint->position != NULL;
    bool ok = !log->has_position || position_parse(checkpoint->position, &log->position, err);
    for (size_t i = 0; ok && log->has_position && i < checkpoint->table_count; i++)
        ok = follow_stored(log, checkpoint->tables[i], err);
    for (const struct prepared *next = checkpoint->prepared; next; next = next->next)
        prepared_add(&log->prepared, next->id, buffer_span(&next->note));
    if (ok)
        return log;
    log_free(log);
    return NULL;
}

void log_free(struct source_log *log)
{
    conn_pin(log->source, NULL);
    admissions_take(log, true);
    registry_clear(&log->registry);
    while (log->prepared)
        prepared_remove(&log->prepared);
    buffer_free(&log->superseded);
    buffer_free(&log->transaction.xa_names);
    charsets_free(log->charsets);
    payload_free(log->payload);
    buffer_free(&log->inflated);
    position_free(&log->position);
    position_free(&log->head);
    arena_free(&log->transaction.arena);
    buffer_free(&log->transaction.mappings);
    arena_free(&log->scratch);
    buffer_free(&log->text);
    buffer_free(&log->note);
    pthread_mutex_destroy(&log->mutex);
    free(log);
}

/* A binlog that cannot be read past some place has a gap there. */
static void note_failure(struct source_log *log, struct error *err)
{
    if (err->kind != ERROR_DATA && err->kind != ERROR_GAP)
        return;
    error_context(err, "cannot read the binlog after %s:%ju", log->position.file,
                  (uintmax_t)log->position.offset);
    log->last_strike = *err;
    log->last_strike.kind = ERROR_GAP;
    log->unreadable = ++log->strikes >= MAX_STRIKES;
    err->kind = ERROR_RETRY;
}

static void read_events(struct source_log *log, struct error *err)
{
    struct lookout *lookout = lookout_start(log);
    for (bool ok = true; ok;) {
        struct span event;
        lookout_begin_wait(lookout);
        ok = dump_next(log->conn->client, &event, err);
        log->awaited_ms = lookout_end_wait(lookout);
        ok = ok && events_read(log, event, err);
    }
    lookout_finish(lookout, err);
    note_failure(log, err);
}

void log_run(struct source_log *log, struct stop *stop, struct error *err)
{
    log->stop = stop_new(stop);
    *err = (struct error){0};
    if (attach(log, err))
        read_events(log, err);
    pthread_mutex_lock(&log->mutex);
    log->attached = false;
    pthread_mutex_unlock(&log->mutex);
    transaction_abandon(log);
    if (log->conn)
        conn_close(log->conn);
    if (log->side)
        conn_close(log->side);
    log->conn = log->side = NULL;
    stop_free(log->stop);
}
