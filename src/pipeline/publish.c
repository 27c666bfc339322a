#include "pipeline/publish.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/adoption.h"
#include "pipeline/denials.h"
#include "pipeline/events.h"
#include "pipeline/news.h"
#include "pipeline/parking.h"
#include "pipeline/scribe.h"
#include "pipeline/tables.h"

enum {
    MAX_UNSOUND_COPIES = 5,
};

/* The rows were read somewhere between the copy's start and its end. */
static bool is_sound(const struct session *session, const struct copy *copy)
{
    return !copy->hazard || strcmp(copy->start, copy->end) == 0 ||
           session->source->covers(copy->hazard, copy->end);
}

static void reject(struct session *session, struct entry *entry)
{
    if (++entry->unsound_copies < MAX_UNSOUND_COPIES || !entry->table->copy.one_view) {
        tables_copy(session, entry, "a change that cannot be repeated came during its copy");
        return;
    }
    struct error cause;
    error_set(&cause, ERROR_TABLE, "it is never quiet for long enough to copy without a lock");
    error_detail(&cause, "A table with no key, with cascades, or whose rows change their keys "
                         "without all their values, needs an exact start.");
    error_hint(&cause, "Grant %s, set snapshot.lock = \"auto\", and resnapshot it.",
               session->source->lock_right);
    tables_fail(session, entry, &cause, true);
}

static bool write_one(struct session *session, const struct table *table, struct error *err)
{
    if (table->copy.parked_only)
        return session->sink->resume(session->conn, table->id, err);
    return session->scribe ? adoption_publish(session, table, err)
                           : session->sink->publish(session->conn, table, err);
}

static bool write_all(struct session *session, struct entry *const *group, size_t count,
                      struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!write_one(session, group[i]->table, err))
            return false;
    return fault_pass(FAULT_PUBLICATION, err) && parking_replay(session, group, count, err);
}

static bool commit_all(struct session *session, struct entry *const *group, size_t count,
                       struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        session->progress.tables_done++;
        session->progress.rows_done += group[i]->rows;
        news_publication(session, group[i]);
        if (!group[i]->table->copy.parked_only)
            events_notice(session, group[i]->table, NOTICE_COPY_END, group[i]->table->reason);
        tables_stream(session, group[i]);
    }
    if (!session_commit(session, err))
        return false;
    for (size_t i = 0; i < count; i++)
        log_info("%s.%s is streaming", group[i]->table->db, group[i]->table->name);
    return true;
}

/* The transaction holds nothing else, so one table's trouble needs no new session. */
static bool recover(struct session *session, struct entry *const *group, size_t count,
                    struct error *err)
{
    struct error cause = *err;
    struct entry *culprit = tables_by_id(session, cause.table_id);
    if (!culprit || !session->sink->rollback(session->conn, err) || !scribe_rollback(session, err))
        return false;
    if (cause.kind == ERROR_BUSY) {
        tables_try_later(culprit, culprit->delay_ms, "publication", &cause);
        troubles_note_error(session->options->troubles, TROUBLE_TABLE_WAITS,
                            table_name_of(culprit->table), &cause);
    }
    if (cause.kind == ERROR_BUSY || denials_put_off(culprit, "publication", &cause)) {
        for (size_t i = 0; i < count; i++)
            group[i]->due_ms = culprit->due_ms;
    } else if (cause.kind == ERROR_STALE) {
        tables_copy(session, culprit, cause.message);
    } else {
        tables_fail(session, culprit, &cause, true);
    }
    return true;
}

static bool publish_group(struct session *session, struct entry *const *group, size_t count,
                          struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const struct copy *copy = &group[i]->table->copy;
        if (!copy->end || !session_covers(session, copy->end))
            return true;
        if (!is_sound(session, copy)) {
            reject(session, group[i]);
            return true;
        }
    }
    return write_all(session, group, count, err) ? commit_all(session, group, count, err)
                                                 : recover(session, group, count, err);
}

bool publish_when_ready(struct session *session, struct entry *entry, struct error *err)
{
    uint64_t bond = entry->table->copy.bond;
    struct buffer group = {0};
    buffer_add(&group, (const void *)&entry, sizeof(struct entry *));
    for (size_t i = 0; bond && i < session->checkpoint.table_count; i++) {
        struct entry *other = tables_at(session, i);
        if (other != entry && other->table->copy.bond == bond)
            buffer_add(&group, (const void *)&other, sizeof(struct entry *));
    }
    bool ok = publish_group(session, (struct entry *const *)(const void *)group.bytes,
                            group.size / sizeof(struct entry *), err) &&
              (!session->written || session_commit(session, err));
    buffer_free(&group);
    return ok;
}
