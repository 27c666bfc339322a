#include "pipeline/intake.h"

#include <stdlib.h>

#include "pipeline/apply.h"
#include "pipeline/copies.h"
#include "pipeline/news.h"
#include "pipeline/scribe.h"
#include "pipeline/tables.h"

void intake_drop_survey(struct session *session)
{
    if (session->survey)
        arena_free(&session->survey->arena);
    free(session->survey);
    session->survey = NULL;
}

static bool note_attached(struct session *session, struct segment *segment, struct error *err)
{
    intake_drop_survey(session);
    session->survey = segment->survey;
    segment->survey = NULL;
    meter_note_log(session, NULL);
    session->meter.source_ahead_us = session->survey->clock_ahead_us;
    session->attached = true;
    session->options->vitals->activity = ACTIVITY_ACTIVE;
    session->held = false;
    tables_end_hold(session, true);
    troubles_end(session->options->troubles, TROUBLE_GAP, WHOLE_STREAM);
    session->log_outage.since_ms = 0;
    copies_check_source(session, session->survey->position);
    /* The loaders may still be reading the old server. */
    if (!session->survey->moved || !loader_job_count(session->loader))
        return true;
    return session_commit(session, err) &&
           error_set(err, ERROR_GAP, "starting again on another server");
}

static bool note_log_failure(struct session *session, const struct segment *segment,
                             struct error *err)
{
    /* What came before a transaction that cannot be held need not wait for it. */
    if (segment->fatal && (session->written || session_is_ahead(session)) &&
        !session_commit(session, err))
        return false;
    *err = *segment->failure;
    if (segment->fatal || stop_is_raised(session->stop))
        return false;
    meter_note_log(session, err);
    session->attached = false;
    session->options->vitals->activity = ACTIVITY_NO_SOURCE;
    session->options->vitals->setbacks[SETBACK_READ]++;
    bool was_held = session->held;
    session->held = err->kind == ERROR_GAP;
    if (session->held) {
        error_hint(err, "on_gap is \"hold\". Bring back the server or the log that has the "
                        "missing changes, or run: tailrace resnapshot --all");
        if (!was_held)
            news_held_gap(session, err);
        tables_hold(session, err);
    } else {
        troubles_note_error(session->options->troubles, TROUBLE_SOURCE_WAITS, WHOLE_STREAM, err);
    }
    outage_note(&session->log_outage, "reading the source waits", err);
    return true;
}

/* In a backlog one batch waits in the feed while another is written, so they share the limit.
 * About half of a journal's records is old rows, which the sink does not keep: with no more room,
 * its batches would be half as long, and cost the warehouse a tenth more. */
uint64_t intake_limit(const struct pipeline_options *options)
{
    return options->batch_bytes / (options->batch_interval_ms || options->journal ? 1 : 2);
}

bool intake_batch(struct session *session, uint64_t *bytes, struct error *err)
{
    for (*bytes = 0; *bytes < intake_limit(session->options);) {
        if (scribe_is_full(session) && !feed_has_only_news_next(session->feed))
            break;
        struct segment *segment = feed_take(session->feed);
        if (!segment)
            break;
        *bytes += segment_bytes(segment);
        bool ok = true;
        if (segment->survey)
            ok = note_attached(session, segment, err);
        else if (segment->failure)
            ok = note_log_failure(session, segment, err);
        else
            ok = apply_segment(session, segment, err);
        if (segment->time_us && session->attached)
            troubles_end(session->options->troubles, TROUBLE_SOURCE_WAITS, WHOLE_STREAM);
        segment_free(segment);
        if (!ok)
            return false;
    }
    return true;
}

/* Tables that the log has not told of are looked for only once it is read up to the survey: until
 * then, one may just be a known table under its later name. */
void intake_discover(struct session *session)
{
    const struct survey *survey = session->survey;
    if (!survey || !session_covers(session, survey->position))
        return;
    for (size_t i = 0; i < survey->table_count; i++) {
        const struct entry *entry = tables_by_name(session, survey->tables[i]);
        if (!entry || entry->table->state == TABLE_DROPPED)
            tables_touch(session, survey->tables[i], "it is new to the stream");
    }
    intake_drop_survey(session);
}
