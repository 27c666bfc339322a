#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/log/private.h"

struct source_log *pgs_log_new(struct source *source, const struct checkpoint *checkpoint,
                               struct listener listener, struct error *err)
{
    struct source_log *log = mem_new(1, sizeof *log);
    pthread_mutex_init(&log->mutex, NULL);
    log->source = (struct pgs_source *)source;
    log->listener = listener;
    const struct source_options *options = log->source->options;
    struct pgs_follow_options follow = {
        .filter = &options->filter,
        .publication = log->source->names.publication,
        .stream = options->stream,
        .listener = listener,
    };
    if (!checkpoint->position || pgs_position_parse(checkpoint->position, &log->position, err))
        log->follow = pgs_follow_new(&follow, checkpoint, err);
    if (!log->follow) {
        pgs_log_free(log);
        return NULL;
    }
    if (checkpoint->position) {
        log->anchor = pgs_anchor_of(checkpoint->position);
        pgs_log_stored(log, checkpoint->position);
    }
    return log;
}

void pgs_log_free(struct source_log *log)
{
    pgs_admissions_discard(log);
    pgs_follow_free(log->follow);
    pgs_decoder_free(&log->decoder);
    buffer_free(&log->note);
    map_free(&log->passed, NULL);
    pthread_mutex_destroy(&log->mutex);
    free(log);
}

void pgs_log_stored(struct source_log *log, const char *position)
{
    struct pgs_position stored;
    struct error damaged;
    if (!pgs_position_parse(position, &stored, &damaged))
        return;
    pthread_mutex_lock(&log->mutex);
    log->has_stored = true;
    log->stored_lsn = stored.lsn;
    if (log->attached)
        pgs_replication_confirm(log->attached, stored.lsn);
    pthread_mutex_unlock(&log->mutex);
}

bool pgs_log_commit(struct source_log *log, int64_t time_us, struct error *err)
{
    struct pgs_text position = pgs_anchored_text(&log->position, log->anchor);
    if (!log->listener.commit(log->listener.context, position.text, time_us, err))
        return false;
    pgs_follow_committed(log->follow);
    return true;
}

static bool cite(struct source_log *log, uint64_t end_lsn, struct error *err)
{
    char xid[16];
    (void)snprintf(xid, sizeof xid, "%u", log->reading.xid);
    struct pgs_text lsn = pgs_lsn_text(end_lsn);
    struct provenance provenance = {
        .system = "postgresql",
        .position = lsn.text,
        .transaction = xid,
        .file = "",
        .offset = end_lsn,
    };
    log->note.size = 0;
    provenance_pack(&provenance, &log->note);
    struct record record = {.kind = RECORD_PROVENANCE, .note = buffer_span(&log->note)};
    return log->listener.record(log->listener.context, &record, err);
}

static bool end_transaction(struct source_log *log, const struct pgs_message *commit,
                            struct error *err)
{
    if (log->listener.in_full && !cite(log, commit->end_lsn, err))
        return false;
    log->reading.in_transaction = false;
    log->position.lsn = commit->end_lsn;
    log->anchor = (struct pgs_anchor){commit->lsn, (uint64_t)commit->time_us};
    return pgs_log_commit(log, commit->time_us, err) && pgs_log_watch(log, false, err);
}

static bool read_message(struct source_log *log, struct span bytes, struct error *err)
{
    struct pgs_reading *reading = &log->reading;
    struct pgs_message message;
    if (!pgs_decode(&log->decoder, bytes, &message, err))
        return false;
    bool begins = message.kind == PGS_BEGIN;
    if (begins == reading->in_transaction || (begins && message.lsn < log->position.lsn))
        return error_set(err, ERROR_DATA, "the source sent a message out of its order");
    if (begins) {
        if (reading->fresh)
            pgs_admissions_await_first(log, reading->conn->stop);
        reading->fresh = false;
        reading->in_transaction = true;
        reading->xid = message.xid;
        reading->watch.must_look |= pgs_admissions_take(log, message.lsn);
    } else if (message.kind == PGS_RELATION) {
        reading->watch.must_look |= pgs_admissions_pass(log, message.oid);
    }
    return pgs_follow_message(log->follow, &message, err) &&
           (message.kind != PGS_COMMIT || end_transaction(log, &message, err));
}

static bool act_on(struct source_log *log, const struct pgs_delivery *delivery, struct error *err)
{
    if (delivery->kind == PGS_DELIVERY_MESSAGE)
        return read_message(log, delivery->message, err);
    if (log->reading.in_transaction)
        return true;
    if (delivery->lsn > log->position.lsn)
        log->position.lsn = delivery->lsn;
    return pgs_log_watch(log, true, err);
}

/* A slot that cannot be read past some place has a gap there. */
static void note_failure(struct source_log *log, struct error *err)
{
    if (err->kind != ERROR_DATA && err->kind != ERROR_GAP)
        return;
    error_context(err, "cannot read the slot %s after %s", log->source->names.slot,
                  pgs_lsn_text(log->position.lsn).text);
    log->strikes = log->fault_lsn == log->position.lsn ? log->strikes + 1 : 1;
    log->fault_lsn = log->position.lsn;
    log->fault = *err;
    log->fault.kind = ERROR_GAP;
    err->kind = ERROR_RETRY;
}

void pgs_log_run(struct source_log *log, struct stop *stop, struct error *err)
{
    struct pgs_reading *reading = &log->reading;
    *reading = (struct pgs_reading){.moved = reading->moved};
    if (pgs_log_attach(log, stop, err)) {
        struct pgs_delivery delivery = reading->held;
        while (act_on(log, &delivery, err) &&
               pgs_replication_next(reading->replication, &delivery, err))
            continue;
        note_failure(log, err);
    }
    pthread_mutex_lock(&log->mutex);
    log->attached = NULL;
    log->exported_lsn = 0;
    pthread_mutex_unlock(&log->mutex);
    (void)pgs_exported_expire(log->source->exported, true);
    pgs_follow_detach(log->follow);
    pgs_replication_close(reading->replication);
    pgs_close(reading->conn);
}
