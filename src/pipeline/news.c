#include "pipeline/news.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pipeline/events.h"
#include "pipeline/summary.h"
#include "pipeline/tables.h"

static void add_entry(struct session *session, struct trail_entry entry)
{
    session->sink->control->record(session->conn, &entry);
    session->written = true;
}

void news_record(struct session *session, enum trail_event event, struct table_name table,
                 const char *detail)
{
    add_entry(session, (struct trail_entry){.event = event, .table = table, .detail = detail});
}

/* A table that waits for a grant fails at each try. */
void news_failure(struct session *session, const struct table *table)
{
    add_entry(session, (struct trail_entry){.event = TRAIL_TABLE_FAILED,
                                            .table = table_name_of(table),
                                            .detail = table->error,
                                            .unless_repeated = true});
    troubles_end(session->options->troubles, TROUBLE_TABLE_WAITS, table_name_of(table));
    events_notice(session, table, NOTICE_FAILED, table->error);
    session->has_news = true;
}

void news_drop(struct session *session, const struct table *table, const char *reason)
{
    news_record(session, TRAIL_TABLE_DROPPED, table_name_of(table), reason);
    events_notice(session, table, NOTICE_DROPPED, reason);
}

void news_gap(struct session *session, const char *cause)
{
    free(session->gap);
    session->gap = mem_printf("%s; every table is copied again", cause);
    news_record(session, TRAIL_GAP, WHOLE_STREAM, session->gap);
    session->has_news = true;
}

/* The gap is there whatever becomes of the commit, and each session finds it again. */
void news_held_gap(struct session *session, const struct error *gap)
{
    char *text = error_text(gap);
    if (!tables_are_held(session))
        add_entry(session, (struct trail_entry){
                               .event = TRAIL_GAP, .detail = text, .unless_repeated = true});
    free(text);
    troubles_note_error(session->options->troubles, TROUBLE_GAP, WHOLE_STREAM, gap);
}

void news_alteration(struct session *session, const struct table *table,
                     const struct record *record)
{
    char *summary =
        table->schema ? summary_of_change(table->schema, record->schema, record->origins) : NULL;
    news_record(session, TRAIL_SCHEMA_CHANGED, record->name, summary);
    free(summary);
}

void news_publication(struct session *session, const struct entry *entry)
{
    const struct table *table = entry->table;
    if (table->copy.parked_only)
        return;
    char *summary =
        table->contract ? summary_of_change(table->contract, table->copy.schema, NULL) : NULL;
    if (summary)
        news_record(session, TRAIL_SCHEMA_CHANGED, table_name_of(table), summary);
    free(summary);
    news_record(session, TRAIL_COPY_PUBLISHED, table_name_of(table), table->reason);
}

void news_mended(struct session *session, const struct table *table)
{
    troubles_end(session->options->troubles, TROUBLE_TABLE_FAILED, table_name_of(table));
    troubles_end(session->options->troubles, TROUBLE_TABLE_WAITS, table_name_of(table));
}

void news_tell(struct session *session)
{
    struct troubles *troubles = session->options->troubles;
    int64_t now_ms = clock_monotonic_ms();
    if (session->gap) {
        troubles_end(troubles, TROUBLE_GAP, WHOLE_STREAM);
        troubles_note(troubles, &(struct trouble){.kind = TROUBLE_GAP, .cause = session->gap},
                      now_ms);
        troubles_end(troubles, TROUBLE_GAP, WHOLE_STREAM);
        mem_replace(&session->gap, NULL);
    }
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        const struct table *table = session->checkpoint.tables[i];
        struct trouble failure = {TROUBLE_TABLE_FAILED, table_name_of(table), table->error};
        if (table->state == TABLE_FAILED && !table_is_held(table))
            troubles_note(troubles, &failure, now_ms);
    }
    session->has_news = false;
}
