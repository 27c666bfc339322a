/* XA transactions, whose rows are logged at PREPARE and count from their COMMIT.
 *
 * The pipeline keeps the rows meanwhile. A copy that starts between the two lacks them, and they
 * were not decoded for it. So the log notes which tables the transaction named and under which
 * epochs it was decoded, and at the commit gives up on any other copy of those tables.
 *
 * A note is: whether any table may have changed (1 byte), the count of epochs (4), the epochs
 * (8 each), and then a NUL-ended database and table for each name. */
#include "mysql/log/state.h"

struct note {
    bool any_table;
    struct cursor epochs;
    struct cursor names;
};

static bool read_note(struct span bytes, struct note *note)
{
    uint8_t any_table = 0;
    uint64_t count = 0;
    note->names = (struct cursor){bytes.bytes, bytes.size};
    bool ok = cursor_byte(&note->names, &any_table) && cursor_le(&note->names, 4, &count) &&
              cursor_split(&note->names, 8 * count, &note->epochs);
    note->any_table = any_table;
    return ok;
}

/* Whether a change to one of the named tables can change this one. */
static bool is_named(const struct followed *table, struct cursor names)
{
    for (struct table_name name; cursor_text(&names, &name.db) && cursor_text(&names, &name.table);)
        if (table_name_equal(table->name, name) || schema_ancestor(table->schema, name))
            return true;
    return false;
}

static bool has_epoch(struct cursor epochs, uint64_t wanted)
{
    for (uint64_t epoch = 0; cursor_le(&epochs, 8, &epoch);)
        if (epoch == wanted)
            return true;
    return false;
}

void xa_note_table(struct source_log *log, struct table_name name)
{
    struct buffer *names = &log->transaction.xa_names;
    struct cursor in = {names->bytes, names->size};
    for (struct table_name seen; cursor_text(&in, &seen.db) && cursor_text(&in, &seen.table);)
        if (table_name_equal(seen, name))
            return;
    buffer_add(names, name.db, strlen(name.db) + 1);
    buffer_add(names, name.table, strlen(name.table) + 1);
}

bool xa_prepare(struct source_log *log, struct error *err)
{
    const struct transaction *transaction = &log->transaction;
    struct cursor names = {transaction->xa_names.bytes, transaction->xa_names.size};
    struct buffer epochs = {0};
    size_t at = 0;
    for (const struct followed *table; (table = registry_next(&log->registry, &at));)
        if (transaction_concerns(log, table) && is_named(table, names))
            buffer_add_le(&epochs, table->epoch, 8);
    struct buffer note = {0};
    buffer_add_byte(&note, transaction->unbounded);
    buffer_add_le(&note, epochs.size / 8, 4);
    buffer_add(&note, epochs.bytes, epochs.size);
    buffer_add(&note, names.next, names.left);

    struct record record = {
        .kind = RECORD_PREPARE, .text = transaction->xid, .note = buffer_span(&note)};
    prepared_add(&log->prepared, record.text, record.note);
    bool ok = log->listener.record(log->listener.context, &record, err);
    buffer_free(&note);
    buffer_free(&epochs);
    return ok;
}

static void lose_undecoded(struct source_log *log, const struct prepared *prepared)
{
    const char *reason = "an XA transaction that was prepared before its copy has committed";
    struct note note;
    if (!prepared || !read_note(buffer_span(&prepared->note), &note) || note.any_table) {
        transaction_lose_all(log, NULL, reason);
        return;
    }
    size_t at = 0;
    for (struct followed *table; (table = registry_next(&log->registry, &at));)
        if (table->schema && is_named(table, note.names) && !has_epoch(note.epochs, table->epoch))
            transaction_lose(log, table, reason);
}

bool xa_resolve(struct source_log *log, const char *xid, bool commits, struct error *err)
{
    struct prepared **link = prepared_find(&log->prepared, xid);
    if (commits)
        lose_undecoded(log, *link);
    prepared_remove(link);
    struct record record = {
        .kind = commits ? RECORD_COMMIT_PREPARED : RECORD_ROLLBACK_PREPARED,
        .text = xid,
    };
    return log->listener.record(log->listener.context, &record, err);
}
