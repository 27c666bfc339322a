/* Keeps the journal in step with the sink's commits. events.h and adoption.h say what goes into it.
 * A session with no journal has no scribe, and then every call here succeeds and does nothing. */
#pragma once

#include "model/journal.h"
#include "pipeline/lineup.h"
#include "pipeline/session.h"

struct scribe {
    const struct journal_ops *ops;
    struct journal_writer *writer;
    struct buffer unconfirmed; /* the mark of a commit whose outcome is not yet known */
    struct outage full;
    bool inherited; /* the journal had events before the checkpoint knew of it */

    /* The rest is for events.c. */
    bool cited; /* `provenance` is that of the transaction being applied */
    struct provenance provenance;
    struct buffer provenance_bytes;
    struct lineup lineup;
    bool unsettled;     /* the sink may have cascades that it has not told of */
    struct map schemas; /* by table id: those under which the sink tells of a cascade's rows */
    struct map failed;  /* by table id: those whose last notice says so */
    struct arena arena; /* for one event */
};

/* Before the tables are opened. Sets *loss to the reason why all of them must be copied for the
 * journal's readers, or to NULL. */
MUST_CHECK bool scribe_open(struct session *session, const char **loss, struct error *err);
void scribe_close(struct session *session);
bool scribe_has_failed(const struct session *session);

/* Before a commit: makes the batch's events durable, and puts their mark into the checkpoint. */
MUST_CHECK bool scribe_sync(struct session *session, struct error *err);

/* After it. With `ahead`, only the commit before it is known to have succeeded. */
MUST_CHECK bool scribe_note_commit(struct session *session, bool ahead, struct error *err);

/* Every commit so far is known to have succeeded. */
MUST_CHECK bool scribe_confirm(struct session *session, struct error *err);

/* With the sink's rollback. */
MUST_CHECK bool scribe_rollback(struct session *session, struct error *err);

/* Between batches: lets old events go, and notes whether the journal is full all the same. */
MUST_CHECK bool scribe_make_room(struct session *session, struct error *err);
bool scribe_is_full(const struct session *session);

/* Whether the journal's readers may hold rows of a table that is new to the stream. */
bool scribe_is_inherited(const struct session *session);

/* After a commit: removes the staged rows of every epoch but these. */
MUST_CHECK bool scribe_sweep(struct session *session, const uint64_t *epochs, size_t epoch_count,
                             struct error *err);
