#include <stdio.h>

#include "base/mem.h"
#include "mysql/log/state.h"

void transaction_begin(struct source_log *log, const struct gtid *gtid, int64_t commit_us)
{
    struct transaction *transaction = &log->transaction;
    pthread_mutex_lock(&log->mutex);
    admissions_take(log, false);
    transaction->open = true;
    transaction->has_gtid = gtid != NULL;
    if (gtid)
        transaction->gtid = *gtid;
    transaction->start_offset = log->offset - log->event.size;
    pthread_mutex_unlock(&log->mutex);
    transaction->commit_us = commit_us;
}

/* The caller holds the mutex. */
static void reset(struct transaction *transaction)
{
    for (struct mention *mention = transaction->mentions; mention; mention = mention->next)
        mem_replace(&mention->table->lost, NULL);
    for (struct mention *mention = transaction->written; mention; mention = mention->next)
        mention->table->written = false;
    arena_reset(&transaction->arena);
    transaction->open = transaction->has_gtid = false;
    transaction->compound = transaction->ineffective = transaction->unbounded = false;
    transaction->xid = NULL;
    transaction->xa_names.size = 0;
    transaction->mentions = transaction->written = NULL;
    transaction->savepoints = NULL;
    transaction->mappings.size = 0;
}

void transaction_abandon(struct source_log *log)
{
    pthread_mutex_lock(&log->mutex);
    reset(&log->transaction);
    pthread_mutex_unlock(&log->mutex);
    log->listener.rewind(log->listener.context, 0);
}

bool transaction_concerns(const struct source_log *log, const struct followed *table)
{
    const struct transaction *transaction = &log->transaction;
    const struct position *start = &table->start;
    if (!table->schema || table->lost)
        return false;
    if (!table->has_start)
        return true;
    bool same_server = strcmp(start->server, log->position.server) == 0;
    if (start->has_gtids && transaction->has_gtid && !(same_server && log->format.mariadb))
        return !gtid_set_has(&start->gtids, &transaction->gtid);
    return !same_server || position_compare_places(log->file, transaction->start_offset,
                                                   start->file, start->offset) >= 0;
}

void transaction_lose(struct source_log *log, struct followed *table, const char *reason)
{
    if (!table->wanted || table->lost || (table->schema && !transaction_concerns(log, table)))
        return;
    struct mention *mention = arena_new(&log->transaction.arena, 1, sizeof *mention);
    *mention = (struct mention){log->transaction.mentions, table};
    log->transaction.mentions = mention;
    table->lost = mem_strdup(reason);
}

static bool depends_on_db(const struct schema *schema, const char *db)
{
    for (size_t i = 0; i < schema->ancestor_count; i++)
        if (strcmp(schema->ancestors[i]->name.db, db) == 0)
            return true;
    return strcmp(schema->name.db, db) == 0;
}

void transaction_lose_all(struct source_log *log, const char *db, const char *reason)
{
    size_t at = 0;
    log->transaction.unbounded = true;
    for (struct followed *table; (table = registry_next(&log->registry, &at));)
        if (table->schema && (!db || depends_on_db(table->schema, db)))
            transaction_lose(log, table, reason);
}

static bool tell_losses(struct source_log *log, struct error *err)
{
    struct cursor superseded = {log->superseded.bytes, log->superseded.size};
    log->superseded.size = 0;
    for (struct record record = {.kind = RECORD_SUPERSEDED};
         cursor_le(&superseded, 8, &record.epoch);)
        if (!log->listener.record(log->listener.context, &record, err))
            return false;
    for (struct mention *mention = log->transaction.mentions; mention; mention = mention->next) {
        struct followed *table = mention->table;
        struct record record = {
            .kind = table->schema ? RECORD_RECOPY : RECORD_TOUCH,
            .epoch = table->epoch,
            .name = table->name,
            .text = table->lost,
        };
        table->noticed = true;
        followed_set_schema(table, NULL);
        if (!log->listener.record(log->listener.context, &record, err))
            return false;
    }
    return true;
}

static bool tell_provenance(struct source_log *log, struct error *err)
{
    const struct transaction *transaction = &log->transaction;
    log->text.size = log->note.size = 0;
    if (transaction->has_gtid) {
        gtid_format(&transaction->gtid, &log->text);
    } else {
        buffer_add_text(&log->text, log->file);
        buffer_add_byte(&log->text, ':');
        buffer_add_decimal(&log->text, transaction->start_offset);
    }
    const char *position = buffer_text(&log->text);
    struct provenance provenance = {
        .system = log->format.mariadb ? "mariadb" : "mysql",
        .position = position,
        .transaction = transaction->has_gtid ? position : "",
        .file = log->file,
        .offset = transaction->start_offset,
        .server_id = log->server_id,
    };
    provenance_pack(&provenance, &log->note);
    struct record record = {.kind = RECORD_PROVENANCE, .note = buffer_span(&log->note)};
    return log->listener.record(log->listener.context, &record, err);
}

/* A dump by GTID starts at the top of a file, which may be behind the position. MariaDB is later
 * asked for the place itself, so on a new server there is none until all that the GTIDs cover is
 * surely passed. The caller holds the mutex. */
static void advance_place(struct source_log *log)
{
    struct position *position = &log->position;
    if (position_compare_places(log->file, log->offset, position->file, position->offset) <= 0)
        return;
    if (client_server(log->conn->client)->mariadb && !position->file[0] &&
        position_compare_places(log->file, log->offset, log->head.file, log->head.offset) < 0)
        return;
    memcpy(position->file, log->file, sizeof log->file);
    position->offset = log->offset;
}

static bool tell_position(struct source_log *log, int64_t time_us, struct error *err)
{
    log->text.size = 0;
    position_format(&log->position, &log->text);
    return log->listener.commit(log->listener.context, buffer_text(&log->text), time_us, err);
}

bool transaction_commit(struct source_log *log, struct error *err)
{
    struct transaction *transaction = &log->transaction;
    struct position *position = &log->position;
    int64_t commit_us = transaction->commit_us;
    if (!tell_losses(log, err) || (log->listener.in_full && !tell_provenance(log, err)))
        return false;
    pthread_mutex_lock(&log->mutex);
    /* After a transaction that has no GTID, the set no longer says what was read. On MariaDB only
     * an incident has none. */
    position->has_gtids = position->has_gtids && (transaction->has_gtid || log->format.mariadb);
    if (position->has_gtids && transaction->has_gtid)
        gtid_set_advance(&position->gtids, &transaction->gtid);
    advance_place(log);
    memcpy(position->anchor.file, log->file, sizeof log->file);
    position->anchor.offset = log->offset - log->event.size;
    position->anchor.hash = position_hash_event(log->event);
    reset(transaction);
    pthread_mutex_unlock(&log->mutex);
    log->strikes = 0;
    return tell_position(log, commit_us, err);
}

bool transaction_pass(struct source_log *log, int64_t time_us, struct error *err)
{
    if (log->transaction.open)
        return true;
    pthread_mutex_lock(&log->mutex);
    advance_place(log);
    pthread_mutex_unlock(&log->mutex);
    return tell_position(log, time_us, err);
}
