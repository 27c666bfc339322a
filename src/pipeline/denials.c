/* The source refuses a copy at its first statement, so trying one is the way to ask it. The sink
 * would refuse only once the whole table was read, so it is asked directly.
 *
 * If the sink refused a table and then names no right, either the grant came back before the
 * question, or the right is one that only a user's trigger or policy needs. One more copy tells
 * which. That is stored, since its refusal may end the session. */
#include "pipeline/denials.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/tables.h"

enum {
    SINK_EVERY_MS = 1000,
    SINK_EACH_MS = 100, /* for each denied table, which bounds the rate of questions */
    SOURCE_FIRST_MS = 1000,
    SOURCE_MAX_MS = 20000,
    ROWS_WORTH_A_SECOND = 50000,
};

enum denier denials_blame(const struct table *table, const struct error *cause)
{
    if (!cause->denied)
        return DENIED_BY_NONE;
    if (!cause->table_id)
        return DENIED_BY_SOURCE;
    return table->denied == DENIED_ONCE ? DENIED_BY_NONE : DENIED_UNEXPLAINED;
}

/* Its parked changes pile up meanwhile, so it waits about as long as loading again would take. */
bool denials_put_off(struct entry *entry, const char *what, const struct error *cause)
{
    const struct copy *copy = &entry->table->copy;
    uint64_t rows = copy->end && !entry->rows ? copy->expected_rows : entry->rows;
    if (!cause->denied || !copy->start || (copy->one_view && !copy->end) ||
        (uint64_t)entry->denied_ms / 1000 >= rows / ROWS_WORTH_A_SECOND)
        return false;
    tables_try_later(entry, entry->delay_ms, what, cause);
    entry->denied_ms += entry->due_ms - clock_monotonic_ms();
    return true;
}

static void note_sink_denial(struct session *session, struct entry *entry, const char *remedy)
{
    struct table *table = entry->table;
    char *cause = table->error; /* may be another than the right */
    table->error = mem_printf("the warehouse role lacks a right. %s The table is then copied again "
                              "by itself. It failed with: %s",
                              remedy, cause);
    free(cause);
    table->denied = DENIED_BY_SINK;
    tables_mark_dirty(session, entry);
    log_error("%s.%s: %s", table->db, table->name, table->error);
}

static size_t count_denials(const struct session *session, enum denier denier)
{
    size_t count = 0;
    for (size_t i = 0; i < session->checkpoint.table_count; i++)
        count += session->checkpoint.tables[i]->denied == denier;
    return count;
}

bool denials_are_explained(const struct session *session)
{
    return count_denials(session, DENIED_UNEXPLAINED) == 0;
}

/* One grant often mends many tables. */
static void hasten_sink_denials(struct session *session)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++)
        if (session->checkpoint.tables[i]->denied == DENIED_BY_SINK)
            tables_at(session, i)->due_ms = 0;
}

static void try_once_more(struct session *session, struct entry *entry)
{
    tables_copy(session, entry, "the warehouse refused it, but no right is seen to be missing");
    entry->table->denied = DENIED_ONCE;
}

static bool ask_sink(struct session *session, struct entry *entry, struct error *err)
{
    char *remedy = NULL;
    if (!session->sink->missing_rights(session->conn, entry->table->id, &remedy, err))
        return false;
    int64_t delay_ms =
        SINK_EVERY_MS + SINK_EACH_MS * (int64_t)count_denials(session, DENIED_BY_SINK);
    entry->due_ms = remedy ? clock_monotonic_ms() + delay_ms : INT64_MAX;
    enum denier denied = entry->table->denied;
    if (remedy && denied != DENIED_BY_SINK)
        note_sink_denial(session, entry, remedy);
    else if (!remedy && denied == DENIED_BY_SINK)
        tables_copy(session, entry, "its rights in the warehouse are back");
    else if (denied == DENIED_UNEXPLAINED)
        try_once_more(session, entry);
    free(remedy);
    return true;
}

/* The longer the source has refused, the rarer the tries. */
static void try_source(struct session *session, struct entry *entry, int64_t now_ms)
{
    if (!entry->due_ms) {
        int64_t delay_ms = SOURCE_FIRST_MS + (now_ms - session->denied_since_ms) / 2;
        entry->due_ms = now_ms + (delay_ms < SOURCE_MAX_MS ? delay_ms : SOURCE_MAX_MS);
    } else if (!session->options->until_caught_up) {
        tables_copy(session, entry, NULL);
    }
}

bool denials_review(struct session *session, struct error *err)
{
    int64_t now_ms = clock_monotonic_ms();
    bool source_denies = false;
    size_t sink_denials = count_denials(session, DENIED_BY_SINK);
    if (!session->denied_since_ms)
        session->denied_since_ms = now_ms;
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        const struct table *table = session->checkpoint.tables[i];
        if (!table_may_mend(table))
            continue;
        struct entry *entry = tables_at(session, i);
        source_denies = source_denies || table->denied == DENIED_BY_SOURCE;
        if (entry->due_ms > now_ms)
            continue;
        if (table->denied == DENIED_BY_SOURCE)
            try_source(session, entry, now_ms);
        else if (!ask_sink(session, entry, err))
            return false;
    }
    if (count_denials(session, DENIED_BY_SINK) < sink_denials)
        hasten_sink_denials(session);
    if (!source_denies && !session->copying)
        session->denied_since_ms = 0;
    return true;
}
