#include "pipeline/startup.h"

#include "pipeline/events.h"
#include "pipeline/news.h"
#include "pipeline/requests.h"
#include "pipeline/scribe.h"
#include "pipeline/tables.h"

/* The table parks its changes until the lock can be had, and the others go on. */
static void defer_for_lock(struct session *session, struct entry *entry, const struct error *cause)
{
    tables_defer(session, entry, session->checkpoint.version,
                 "a change waits for a lock in the warehouse");
    tables_try_later(entry, 0, "change", cause);
}

static void settle_history(struct session *session, struct history *history)
{
    if (!history->began)
        tables_retry(session);
    history->began = true;
    struct entry *entry = tables_by_id(session, history->verdict.table_id);
    if (entry && history->verdict.kind == ERROR_TABLE)
        tables_fail(session, entry, &history->verdict, true);
    else if (entry && history->verdict.kind == ERROR_STALE)
        tables_copy(session, entry, history->verdict.message);
    else if (entry && history->verdict.kind == ERROR_BUSY && entry->table->state == TABLE_STREAMING)
        defer_for_lock(session, entry, &history->verdict);
    history->verdict.table_id = 0;
}

/* Before anything is written, so that the stream goes on from here once the settings are mended. */
static bool check_settings(const struct session *session, struct error *err)
{
    struct source *source = session->options->source;
    for (size_t i = 0; source->ops->permits && i < session->checkpoint.table_count; i++) {
        const struct table *table = session->checkpoint.tables[i];
        struct schema *schema = table->schema ? table->schema : table->contract;
        bool wanted = tables_is_wanted(session, table);
        bool dropped = table->state == TABLE_DROPPED;
        if (schema && (wanted || !dropped) &&
            !source->ops->permits(source, schema, wanted && !dropped, err))
            return false;
    }
    return true;
}

/* No copy will tell the journal's readers of these. */
static void repeat_drops(struct session *session, const char *loss)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++)
        if (session->checkpoint.tables[i]->state == TABLE_DROPPED)
            events_notice(session, session->checkpoint.tables[i], NOTICE_DROPPED, loss);
}

bool startup_run(struct session *session, struct history *history, struct error *err)
{
    if (!check_settings(session, err)) {
        history->gave_up = session->options->until_caught_up;
        return false;
    }
    const char *loss = NULL;
    if (!scribe_open(session, &loss, err)) {
        history->gave_up = session->options->until_caught_up && err->kind == ERROR_DATA;
        return false;
    }
    meter_start(session);
    if (loss)
        repeat_drops(session, loss);
    tables_open(session);
    if (loss)
        tables_lose(session, loss);
    settle_history(session, history);
    /* Before the log is opened, which would take a slot that was given up for a gap. */
    if (!requests_take(session, err) || (session->written && !session_commit(session, err)))
        return false;
    news_tell(session);
    session->reader =
        reader_start(session->options, &session->checkpoint, session->feed, session->stop, err);
    if (!session->reader)
        return false;
    session->loader =
        loader_start(session->options, reader_log(session->reader), session->feed, session->stop);
    return true;
}
