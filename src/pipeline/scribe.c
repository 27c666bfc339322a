#include "pipeline/scribe.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/events.h"
#include "pipeline/tables.h"

enum {
    FULL_REPEAT_MS = 60 * 1000,
};

static bool is_requested(const struct table *table, const struct request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i].table_id == table->id)
            return true;
    return false;
}

/* Whether the operator has asked for a copy of every table. The requests stay waiting. */
static bool may_give_up(struct session *session, bool *may, struct error *err)
{
    struct request *requests = NULL;
    size_t count = 0;
    if (!session->sink->take_requests(session->conn, &requests, &count, err))
        return false;
    *may = true;
    for (size_t i = 0; *may && i < session->checkpoint.table_count; i++) {
        const struct table *table = session->checkpoint.tables[i];
        *may = table->state == TABLE_DROPPED || !tables_is_wanted(session, table) ||
               is_requested(table, requests, count);
    }
    free(requests);
    return session->sink->rollback(session->conn, err);
}

static struct journal_writer *open_writer(struct session *session, const char **loss,
                                          struct error *err)
{
    struct journal *journal = session->options->journal;
    struct span mark = buffer_span(&session->checkpoint.journal);
    struct journal_writer *writer = journal->ops->open(journal, mark, false, err);
    session->journal_refused = !writer;
    if (writer || err->kind != ERROR_GAP)
        return writer;
    struct error cause = *err;
    bool give_up = false;
    if (!may_give_up(session, &give_up, err))
        return NULL;
    if (give_up) {
        *loss = "the journal was lost";
        return journal->ops->open(journal, mark, true, err);
    }
    *err = cause;
    err->kind = ERROR_DATA; /* a new session would not mend it, as it does a gap in the log */
    return NULL;
}

static bool has_published(const struct checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->table_count; i++)
        if (checkpoint->tables[i]->published)
            return true;
    return false;
}

/* A run without the journal moves the checkpoint, and leaves the mark as it was. */
static bool review_mark(const struct checkpoint *checkpoint, struct arena *arena, const char **loss,
                        struct error *err)
{
    struct journal_state state;
    if (!journal_state_unpack(buffer_span(&checkpoint->journal), arena, &state, err))
        return false;
    if (strcmp(state.position ? state.position : "",
               checkpoint->position ? checkpoint->position : "") != 0)
        *loss = "the stream ran without its journal";
    return true;
}

/* Events can only be taken back to a mark that is stored, so the first is committed at once. */
static bool make_first_mark(struct session *session, struct arena *arena, const char **loss,
                            struct error *err)
{
    struct checkpoint *checkpoint = &session->checkpoint;
    struct journal_state state;
    if (!scribe_sync(session, err) ||
        !journal_state_unpack(buffer_span(&checkpoint->journal), arena, &state, err))
        return false;
    session->written = true;
    session->scribe->inherited = state.last > 0;
    if (session->scribe->inherited)
        *loss = "the journal has events that the checkpoint does not know of";
    else if (has_published(checkpoint))
        log_info("the journal starts with the changes from now on; to give it the rows that are "
                 "already there, run: tailrace resnapshot --all");
    return true;
}

bool scribe_open(struct session *session, const char **loss, struct error *err)
{
    const struct checkpoint *checkpoint = &session->checkpoint;
    *loss = NULL;
    if (!session->options->journal) {
        if (checkpoint->journal.size)
            log_warn("this stream has had a journal, and now runs without it; if that comes back, "
                     "every table will be copied again");
        return true;
    }
    struct journal_writer *writer = open_writer(session, loss, err);
    if (!writer)
        return false;
    session->scribe = mem_new(1, sizeof *session->scribe);
    session->scribe->ops = session->options->journal->ops;
    session->scribe->writer = writer;
    events_watch(session);
    struct arena arena = {0};
    bool ok = *loss || (checkpoint->journal.size ? review_mark(checkpoint, &arena, loss, err)
                                                 : make_first_mark(session, &arena, loss, err));
    arena_free(&arena);
    session->written = session->written || *loss;
    return ok;
}

void scribe_close(struct session *session)
{
    struct scribe *scribe = session->scribe;
    if (!scribe)
        return;
    events_close(session);
    scribe->ops->close(scribe->writer);
    buffer_free(&scribe->unconfirmed);
    free(scribe);
    session->scribe = NULL;
}

bool scribe_has_failed(const struct session *session)
{
    const struct scribe *scribe = session->scribe;
    return scribe ? scribe->ops->has_failed(scribe->writer) : session->journal_refused;
}

bool scribe_sync(struct session *session, struct error *err)
{
    struct scribe *scribe = session->scribe;
    struct checkpoint *checkpoint = &session->checkpoint;
    return !scribe ||
           (events_settle(session, err) &&
            scribe->ops->sync(scribe->writer, checkpoint->position, &checkpoint->journal, err));
}

bool scribe_confirm(struct session *session, struct error *err)
{
    struct scribe *scribe = session->scribe;
    if (!scribe || !scribe->unconfirmed.size)
        return true;
    bool ok = scribe->ops->confirm(scribe->writer, buffer_span(&scribe->unconfirmed), err);
    scribe->unconfirmed.size = 0;
    return ok;
}

bool scribe_note_commit(struct session *session, bool ahead, struct error *err)
{
    struct scribe *scribe = session->scribe;
    const struct buffer *mark = &session->checkpoint.journal;
    if (!scribe)
        return true;
    if (ahead && !scribe_confirm(session, err))
        return false;
    scribe->unconfirmed.size = 0;
    buffer_add(&scribe->unconfirmed, mark->bytes, mark->size);
    return ahead || scribe_confirm(session, err);
}

bool scribe_rollback(struct session *session, struct error *err)
{
    struct scribe *scribe = session->scribe;
    if (!scribe)
        return true;
    events_discard(session);
    return scribe->ops->rollback(scribe->writer, err);
}

bool scribe_make_room(struct session *session, struct error *err)
{
    struct scribe *scribe = session->scribe;
    bool has_room = true;
    if (!scribe)
        return true;
    if (!scribe->ops->make_room(scribe->writer, &has_room, err))
        return false;
    /* Outputs that are only slow fill it again and again, which is no news. */
    if (has_room) {
        scribe->full.since_ms = 0;
        return true;
    }
    int64_t now_ms = clock_monotonic_ms();
    if (!scribe->full.since_ms) {
        scribe->full.since_ms = now_ms;
        session->moved = true;
        error_set(&scribe->full.last, ERROR_RETRY,
                  "the journal is full of events that an output has yet to deliver");
        error_hint(&scribe->full.last, "\"tailrace diagnose\" names the output. Mend it, remove "
                                       "it, or raise journal.max_size.");
    }
    if (!scribe->full.logged_ms || now_ms - scribe->full.logged_ms >= FULL_REPEAT_MS) {
        scribe->full.logged_ms = now_ms;
        log_failure(LOG_LEVEL_WARN, "capture waits", &scribe->full.last);
    }
    return true;
}

bool scribe_is_full(const struct session *session)
{
    return session->scribe && session->scribe->full.since_ms;
}

bool scribe_is_inherited(const struct session *session)
{
    return session->scribe && session->scribe->inherited;
}

bool scribe_sweep(struct session *session, const uint64_t *epochs, size_t epoch_count,
                  struct error *err)
{
    struct scribe *scribe = session->scribe;
    return !scribe || scribe->ops->sweep(scribe->writer, epochs, epoch_count, err);
}
