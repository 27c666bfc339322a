#include "pipeline/tables.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "pipeline/denials.h"
#include "pipeline/news.h"
#include "pipeline/scribe.h"

enum {
    /* A migration's statements come in a burst, and each would start the copy again. */
    SETTLE_MS = 500,
    RETRY_MAX_MS = 5000,
};

struct entry *tables_by_id(const struct session *session, uint32_t id)
{
    return map_get(&session->by_id, &id, sizeof id);
}

struct entry *tables_by_epoch(const struct session *session, uint64_t epoch)
{
    return map_get(&session->by_epoch, &epoch, sizeof epoch);
}

struct entry *tables_by_name(const struct session *session, struct table_name name)
{
    const struct table *table = checkpoint_find(&session->checkpoint, name);
    return table ? tables_by_id(session, table->id) : NULL;
}

struct entry *tables_at(const struct session *session, size_t index)
{
    return tables_by_id(session, session->checkpoint.tables[index]->id);
}

void tables_mark_dirty(struct session *session, struct entry *entry)
{
    entry->table->dirty = true;
    session->written = true;
}

static void enter(struct session *session, struct entry *entry)
{
    const struct table *table = entry->table;
    if (table->state == TABLE_STREAMING || table->state == TABLE_COPYING)
        map_put(&session->by_epoch, &table->epoch, sizeof table->epoch, entry);
    session->copying += table->state == TABLE_COPYING;
}

/* The cascades that were parked for these tables cannot be performed without all of them. */
static void break_bond(struct session *session, uint64_t bond)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        if (entry && entry->table->copy.bond == bond)
            tables_copy(session, entry, "cascades tie it to a table whose copy was given up");
    }
}

bool tables_awaits_rename(const struct table *table)
{
    return table->copy.parked_only && table->contract &&
           !table_name_equal(table->contract->name, table_name_of(table));
}

static void set_name(struct table *table, struct table_name name)
{
    mem_replace(&table->db, name.db);
    mem_replace(&table->name, name.table);
}

/* Ends the table's copy, if it has one, and moves it to a state under an epoch. */
static void move(struct session *session, struct entry *entry, enum table_state state,
                 uint64_t epoch)
{
    struct table *table = entry->table;
    if (state != TABLE_STREAMING && tables_awaits_rename(table))
        set_name(table, table->contract->name);
    map_remove(&session->by_epoch, &table->epoch, sizeof table->epoch);
    if (table->state == TABLE_COPYING) {
        session->copying--;
        session->needs_sweep = true;
    }
    if (entry->job)
        loader_release(session->loader, entry->job);
    free(entry->first_change);
    unsigned unsound_copies = state == TABLE_COPYING ? entry->unsound_copies : 0;
    *entry = (struct entry){.table = table, .unsound_copies = unsound_copies};
    uint64_t bond = table->copy.bond;
    copy_free(&table->copy);
    if (table->state == TABLE_STREAMING || state == TABLE_STREAMING) {
        schema_release(table->contract);
        table->contract = state == TABLE_STREAMING ? NULL : schema_hold(table->schema);
    }
    if (epoch != table->epoch && table->schema) {
        table_set_lineage(table, table->schema->lineage);
        schema_release(table->schema);
        table->schema = NULL;
    }
    if (state == TABLE_STREAMING || state == TABLE_DROPPED)
        news_mended(session, table);
    mem_replace(&table->error, NULL);
    if (state != TABLE_COPYING || table->denied != DENIED_ONCE)
        table->denied = DENIED_BY_NONE;
    table->state = state;
    table->epoch = epoch;
    enter(session, entry);
    tables_mark_dirty(session, entry);
    if (bond && state != TABLE_STREAMING)
        break_bond(session, bond);
}

static struct entry *add_entry(struct session *session, struct table *table)
{
    struct entry *entry = mem_new(1, sizeof *entry);
    entry->table = table;
    map_put(&session->by_id, &table->id, sizeof table->id, entry);
    enter(session, entry);
    return entry;
}

static void remove_entry(struct session *session, struct entry *entry)
{
    move(session, entry, TABLE_DROPPED, 0);
    entry->table->removed = true;
    free(map_remove(&session->by_id, &entry->table->id, sizeof entry->table->id));
}

/* The sink's table stays under its old name, and the new name gets a copy of its own. */
static void give_up_rename(struct session *session, struct entry *entry)
{
    struct arena arena = {0};
    struct table_name name = table_name_copy(&arena, table_name_of(entry->table));
    struct schema *schema = schema_hold(entry->table->schema);
    tables_drop(session, entry);
    tables_touch(session, name, "its rename could not wait for a lock in the warehouse");
    tables_note_lineage(session, name, schema->lineage);
    schema_release(schema);
    arena_free(&arena);
}

void tables_free_name(struct session *session, struct table_name name)
{
    for (size_t i = 0; session->copying && i < session->checkpoint.table_count; i++) {
        const struct table *table = session->checkpoint.tables[i];
        if (tables_awaits_rename(table) && table_name_equal(table->contract->name, name))
            give_up_rename(session, tables_at(session, i));
    }
}

void tables_copy(struct session *session, struct entry *entry, const char *reason)
{
    struct checkpoint *checkpoint = &session->checkpoint;
    struct table *table = entry->table;
    if (tables_awaits_rename(table)) {
        give_up_rename(session, entry);
        return;
    }
    if (reason && (table->published || table->copy.start))
        log_warn("%s.%s needs a new copy: %s", table->db, table->name, reason);
    if (reason)
        mem_replace(&table->reason, reason);
    move(session, entry, TABLE_COPYING, ++checkpoint->last_id);
    table->copy.version = ++checkpoint->version;
}

void tables_touch(struct session *session, struct table_name name, const char *reason)
{
    tables_free_name(session, name);
    struct entry *entry = tables_by_name(session, name);
    if (!entry) {
        struct table *table = table_new((uint32_t)++session->checkpoint.last_id, name);
        table->state = TABLE_DROPPED;
        table->unjournaled = scribe_is_inherited(session);
        checkpoint_add(&session->checkpoint, table);
        entry = add_entry(session, table);
    }
    const struct table *table = entry->table;
    if (table->state == TABLE_DROPPED || table_may_mend(table))
        tables_copy(session, entry, reason);
    entry->touched = true;
    bool live = !session->survey && !session->options->until_caught_up;
    if (live && table->state == TABLE_COPYING && !table->copy.start)
        entry->due_ms = clock_monotonic_ms() + SETTLE_MS;
}

void tables_note_lineage(struct session *session, struct table_name name, struct span lineage)
{
    struct entry *entry = tables_by_name(session, name);
    if (entry && !entry->table->schema) {
        table_set_lineage(entry->table, lineage);
        tables_mark_dirty(session, entry);
    }
}

void tables_defer(struct session *session, struct entry *entry, int64_t version, const char *reason)
{
    struct table *table = entry->table;
    move(session, entry, TABLE_COPYING, table->epoch);
    mem_replace(&table->reason, reason);
    table->copy = (struct copy){
        .start = mem_strdup(session->checkpoint.position),
        .end = mem_strdup(session->checkpoint.position),
        .version = version,
        .parked_only = true,
    };
}

void tables_note_hazard(struct session *session, struct entry *entry)
{
    if (entry->table->copy.hazard)
        return;
    entry->table->copy.hazard = mem_strdup(session->checkpoint.position);
    tables_mark_dirty(session, entry);
}

void tables_try_later(struct entry *entry, int64_t delay_ms, const char *what,
                      const struct error *cause)
{
    /* The first try, and then one in each stretch of the longest delay. */
    if (delay_ms == 0 || delay_ms == RETRY_MAX_MS) {
        char *context =
            mem_printf("the %s of %s.%s waits", what, entry->table->db, entry->table->name);
        log_failure(LOG_LEVEL_WARN, context, cause);
        free(context);
    }
    bool locked_out = cause->kind == ERROR_BUSY && cause->table_id;
    entry->table->dirty = entry->table->dirty || locked_out != entry->table->copy.locked_out;
    entry->table->copy.locked_out = locked_out;
    entry->delay_ms = delay_ms;
    entry->due_ms = clock_monotonic_ms() + backoff_next(&entry->delay_ms, RETRY_MAX_MS);
}

void tables_alter(struct session *session, struct entry *entry, struct schema *schema)
{
    struct table *table = entry->table;
    schema_release(table->schema);
    table->schema = schema_hold(schema);
    set_name(table, schema->name);
    tables_mark_dirty(session, entry);
}

void tables_stream(struct session *session, struct entry *entry)
{
    move(session, entry, TABLE_STREAMING, entry->table->epoch);
    entry->table->published = true;
    entry->table->unjournaled = !session->scribe && session->checkpoint.journal.size;
}

void tables_fail(struct session *session, struct entry *entry, const struct error *cause,
                 bool retry)
{
    struct table *table = entry->table;
    if (tables_awaits_rename(table)) {
        give_up_rename(session, entry);
        return;
    }
    char *text = error_text(cause); /* before the move, which frees a job's failure */
    enum denier denied = denials_blame(table, cause);
    table->failed_in_sink = cause->table_id != 0;
    move(session, entry, TABLE_FAILED, 0);
    table->error = text;
    table->retry = retry;
    table->denied = denied;
    news_failure(session, table);
    log_error("%s.%s has failed, and the other tables go on: %s", table->db, table->name, text);
}

void tables_drop(struct session *session, struct entry *entry)
{
    const struct table *table = entry->table;
    if (!table->published) {
        remove_entry(session, entry);
        return;
    }
    move(session, entry, TABLE_DROPPED, 0);
    news_drop(session, table, "it is gone from the source");
    log_warn("%s.%s is gone from the source; its rows are kept", table->db, table->name);
}

/* Only the source knows whether its names ignore letter case. */
bool tables_is_wanted(const struct session *session, const struct table *table)
{
    return filter_matches(session->options->filter, table_name_of(table), false) ||
           filter_matches(session->options->filter, table_name_of(table), true);
}

/* The operator has asked for the change, so on_schema_change does not hold it. */
static void copy_if_outdated(struct session *session, struct entry *entry)
{
    struct source *source = session->options->source;
    struct table *table = entry->table;
    struct schema *const schemas[] = {table->schema, table->copy.schema, table->contract};
    const char *reason = NULL;
    for (size_t i = 0; source->ops->outdated && !reason && i < COUNT_OF(schemas); i++)
        reason = schemas[i] ? source->ops->outdated(source, schemas[i]) : NULL;
    if (!reason)
        return;
    if (table->schema)
        tables_copy(session, entry, reason);
    if (table->state == TABLE_COPYING || table_may_mend(table)) {
        schema_release(table->contract);
        table->contract = NULL;
        tables_mark_dirty(session, entry);
    }
}

void tables_open(struct session *session)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++)
        add_entry(session, session->checkpoint.tables[i]);
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        const struct table *table = entry->table;
        if (!tables_is_wanted(session, table)) {
            /* It keeps its claim on the sink's table, in case it is wanted again. */
            if (table->state != TABLE_DROPPED) {
                news_drop(session, table, "it is no longer captured");
                log_warn("%s.%s is no longer captured; its rows are kept", table->db, table->name);
            }
            move(session, entry, TABLE_DROPPED, 0);
        } else if (table->state == TABLE_COPYING &&
                   (!table->copy.start || (table->copy.one_view && !table->copy.end))) {
            tables_copy(session, entry, NULL);
        } else if (session->scribe && table->unjournaled && table->state == TABLE_STREAMING) {
            tables_copy(session, entry,
                        "it was published while the stream ran without its journal");
        }
    }
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        if (entry && entry->table->state != TABLE_DROPPED)
            copy_if_outdated(session, entry);
    }
}

static void entry_free(void *pointer)
{
    struct entry *entry = pointer;
    free(entry->first_change);
    free(entry);
}

void tables_close(struct session *session)
{
    map_free(&session->by_epoch, NULL);
    map_free(&session->by_id, entry_free);
}

void tables_retry(struct session *session)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        if (entry && table_may_mend(entry->table))
            tables_copy(session, entry, "it had failed");
    }
}

bool tables_are_held(const struct session *session)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++)
        if (table_is_held(session->checkpoint.tables[i]))
            return true;
    return false;
}

void tables_lose(struct session *session, const char *reason)
{
    if (session->checkpoint.table_count)
        log_warn("every table needs a new copy: %s", reason);
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        struct table *table = entry ? entry->table : NULL;
        if (table && (table->state == TABLE_COPYING || table->schema || table_may_mend(table))) {
            tables_copy(session, entry, NULL);
            mem_replace(&table->reason, reason);
        }
    }
}

void tables_hold(struct session *session, const struct error *gap)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        if (entry && entry->table->state == TABLE_STREAMING) {
            move(session, entry, TABLE_FAILED, entry->table->epoch);
            entry->table->error = error_text(gap);
            entry->table->retry = false;
        }
    }
}

void tables_end_hold(struct session *session, bool continues)
{
    for (size_t i = 0; i < session->checkpoint.table_count; i++) {
        struct entry *entry = tables_at(session, i);
        if (!entry || !table_is_held(entry->table))
            continue;
        char *error = continues ? NULL : mem_strdup(entry->table->error);
        move(session, entry, continues ? TABLE_STREAMING : TABLE_FAILED,
             continues ? entry->table->epoch : 0);
        entry->table->error = error;
    }
}
