#include "pipeline/requests.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pipeline/news.h"
#include "pipeline/scribe.h"
#include "pipeline/tables.h"

#define REQUESTED "resnapshot asked for it"

static bool has_waiting_request(const struct session *session)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        const struct table *table = session->checkpoint.tables[i];
        if (table->state == TABLE_COPYING && !table->copy.start &&
            strcmp(table->reason, REQUESTED) == 0)
            return true;
    }
    return false;
}

/* Always fails, so that a new session starts. */
static bool start_afresh(struct session *session, const char *reason, struct error *err)
{
    tables_end_hold(session, false);
    tables_lose(session, reason);
    while (session->checkpoint.prepared)
        prepared_remove(&session->checkpoint.prepared);
    mem_replace(&session->checkpoint.position, NULL);
    return session_commit(session, err) &&
           error_set(err, ERROR_GAP, "starting again after the gap");
}

bool requests_settle_gap(struct session *session, struct error *err)
{
    return !session->held || !has_waiting_request(session) ||
           start_afresh(session, "the source's log has a gap", err);
}

bool requests_take(struct session *session, struct error *err)
{
    struct request *requests = NULL;
    size_t count = 0;
    bool afresh = false;
    if (!session->sink->take_requests(session->conn, &requests, &count, err))
        return false;
    session_note_stored(session);
    for (size_t i = 0; i < count; i++) {
        afresh = afresh || requests[i].table_id == REQUEST_AFRESH;
        struct entry *entry = tables_by_id(session, requests[i].table_id);
        if (entry && tables_is_wanted(session, entry->table)) {
            news_mended(session, entry->table);
            tables_copy(session, entry, REQUESTED);
            schema_release(entry->table->contract);
            entry->table->contract = NULL;
        }
        session->written = true;
    }
    free(requests);
    return scribe_confirm(session, err) &&
           (!afresh || start_afresh(session, "a long pause cost the stream its slot", err));
}
