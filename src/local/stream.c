#include "local/stream.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/identity.h"
#include "base/mem.h"
#include "local/files.h"
#include "local/lock.h"
#include "model/journal.h"

static void read_tables(struct sink_conn *conn, bool for_report, struct checkpoint *out)
{
    sqlite3_stmt *rows = db_query(conn,
                                  "SELECT packed, table_id IN (SELECT table_id FROM requests)"
                                  " FROM tables ORDER BY table_id",
                                  NULL);
    while (db_next(conn, rows)) {
        struct table *table = table_unpack(row_bytes(rows, 0), &conn->failure);
        conn->failed = !table;
        if (!table) {
            error_context(&conn->failure, "%s", conn->local->path);
            continue;
        }
        if (for_report && sqlite3_column_int(rows, 1))
            table->state = TABLE_COPYING;
        checkpoint_add(out, table);
    }
}

static void read_position(struct sink_conn *conn, struct checkpoint *out)
{
    sqlite3_stmt *rows = db_query(
        conn,
        "SELECT position, version, source_us, last_id, changes, journal, prepared FROM stream",
        NULL);
    while (db_next(conn, rows)) {
        mem_replace(&out->position, row_text(rows, 0));
        out->version = sqlite3_column_int64(rows, 1);
        out->source_us = sqlite3_column_int64(rows, 2);
        out->last_id = (uint64_t)sqlite3_column_int64(rows, 3);
        out->gauges.changes = (uint64_t)sqlite3_column_int64(rows, 4);
        struct span mark = row_bytes(rows, 5);
        buffer_add(&out->journal, mark.bytes, mark.size);
        conn->failed = !prepared_unpack(row_bytes(rows, 6), &out->prepared, &conn->failure);
    }
}

void local_read_checkpoint(struct sink_conn *conn, struct checkpoint *out)
{
    read_position(conn, out);
    read_tables(conn, false, out);
}

void local_read_inspection(struct sink_conn *conn, struct inspection *out)
{
    out->exists = true;
    out->paused_us = db_run(conn, "SELECT paused_at * 1000 FROM stream", NULL);
    out->paused = out->paused_us != 0;
    out->slot_given_up =
        db_run(conn, "SELECT 1 FROM requests WHERE table_id = ?1", PARAMS(INT(REQUEST_AFRESH)));
    out->running = lock_is_held(conn, LOCK_ELECTION);
    read_position(conn, &out->checkpoint);
    read_tables(conn, true, &out->checkpoint);
}

bool local_inspect(struct sink_conn *conn, struct inspection *out, struct error *err)
{
    *out = (struct inspection){0};
    if (files_find(conn)) {
        db_read(conn);
        local_read_inspection(conn, out);
    }
    if (db_end(conn, err))
        return true;
    checkpoint_free(&out->checkpoint);
    return false;
}

void local_take_election(struct sink_conn *conn)
{
    struct error spare;
    conn->elected = conn->elected || lock_take(conn, LOCK_ELECTION, 0);
    if (!conn->elected)
        error_set(db_fail(conn, &spare), ERROR_BUSY, "another agent runs stream \"%s\"",
                  conn->local->options->stream);
}

/* The last agent's gauges say nothing of this one. */
static void take_over(struct sink_conn *conn)
{
    db_write(conn);
    conn->stored.sequence = db_run(
        conn,
        "UPDATE stream SET sequence = sequence + 1, working = paused_at IS NULL RETURNING sequence",
        NULL);
    conn->stored.version = -1;
    conn->last_request = 0;
    db_run(conn,
           "UPDATE stream SET agent_host = ?1, agent_pid = ?2, agent_version = ?3,"
           " elected_at = ?4, committed_at = ?4, window_ms = NULL, waiting_for = NULL"
           " WHERE (agent_host, agent_pid) IS NOT (?1, ?2)",
           PARAMS(TEXT(identity_get()->host), INT(getpid()), TEXT(PACKAGE_VERSION),
                  INT(clock_wall_us() / 1000)));
    const struct slot_terms *terms = &conn->local->options->slot;
    db_run(conn,
           "UPDATE stream SET slot = ?1, slot_server = ?2, max_pause_ms = ?3, max_pause_bytes = ?4",
           PARAMS(TEXT(terms->name), TEXT(terms->server), INT(terms->max_pause_ms),
                  INT(terms->max_pause_bytes)));
}

/* An agent whose folder is taken from under it does not quietly begin a new stream. */
bool local_elect(struct sink_conn *conn, struct checkpoint *out, struct error *err)
{
    *out = (struct checkpoint){0};
    if (conn->local->was_elected)
        files_require(conn);
    else if (!files_find(conn))
        files_make_folder(conn);
    local_take_election(conn);
    /* It may have been made or dropped meanwhile, and a drop takes the election with it. */
    bool exists = files_find(conn);
    local_take_election(conn);
    if (!exists && !conn->failed)
        files_create(conn);
    take_over(conn);
    bool working = db_run(conn, "SELECT working FROM stream", NULL);
    local_read_checkpoint(conn, out);
    bool ok = db_end(conn, err);
    if (ok)
        conn->local->was_elected = true;
    if (ok && working)
        return true;
    checkpoint_free(out);
    return ok && control_refuse_paused(err);
}

bool local_take_requests(struct sink_conn *conn, struct request **out, size_t *count,
                         struct error *err)
{
    *out = NULL;
    *count = 0;
    if (db_has_moved(conn))
        return error_set(err, ERROR_RETRY, "%s was moved or removed", conn->local->path);
    if (db_run(conn, "SELECT paused_at IS NOT NULL FROM stream", NULL))
        return control_refuse_paused(err);
    struct buffer requests = {0};
    sqlite3_stmt *rows =
        db_query(conn, "SELECT id, table_id FROM requests WHERE id > ?1 ORDER BY id",
                 PARAMS(INT(conn->last_request)));
    while (db_next(conn, rows)) {
        conn->last_request = sqlite3_column_int64(rows, 0);
        buffer_add(&requests, &(struct request){(uint32_t)sqlite3_column_int64(rows, 1)},
                   sizeof(struct request));
    }
    if (!db_ok(conn, err)) {
        buffer_free(&requests);
        return false;
    }
    *out = (struct request *)(void *)requests.bytes;
    *count = requests.size / sizeof **out;
    return true;
}

/* A table that stops streaming stays as fresh as the stream was before this commit. */
static void write_table(struct sink_conn *conn, const struct table *table, int64_t now_ms)
{
    conn->bytes.size = 0;
    table_pack(table, &conn->bytes);
    db_run(conn,
           "INSERT INTO tables VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (table_id)"
           " DO UPDATE SET source_db = ?2, source_table = ?3, state = ?4, error = ?5,"
           " packed = ?7, fresh_at = coalesce(CASE state WHEN 'streaming'"
           "  THEN (SELECT s.fresh_at FROM stream AS s) END, fresh_at)",
           PARAMS(INT(table->id), TEXT(table->db), TEXT(table->name),
                  TEXT(table_state_name(table->state)), TEXT(table->error), INT(now_ms),
                  BLOB(buffer_span(&conn->bytes))));
}

static void write_tables(struct sink_conn *conn, const struct checkpoint *checkpoint,
                         int64_t now_ms)
{
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (!table->removed && !table->dirty)
            continue;
        db_write(conn);
        if (table->removed)
            db_run(conn, "DELETE FROM tables WHERE table_id = ?1", PARAMS(INT(table->id)));
        else
            write_table(conn, table, now_ms);
    }
}

/* Whether only the position and the reports differ from the last commit. If such a commit is lost,
 * the stream reads a stretch of log again that holds nothing for it. */
static bool note_stored(struct sink_conn *conn, const struct checkpoint *checkpoint)
{
    struct arena arena = {0};
    struct journal_state journal = {0};
    struct error unread;
    bool known = !checkpoint->journal.size ||
                 journal_state_unpack(buffer_span(&checkpoint->journal), &arena, &journal, &unread);
    arena_free(&arena);
    struct stored was = conn->stored;
    struct stored *is = &conn->stored;
    *is = (struct stored){.sequence = was.sequence,
                          .version = checkpoint->version,
                          .last_id = checkpoint->last_id,
                          .journal = {journal.id, journal.first, journal.last}};
    prepared_pack(checkpoint->prepared, &is->prepared);
    bool idle = known && is->version == was.version && is->last_id == was.last_id &&
                memcmp(is->journal, was.journal, sizeof was.journal) == 0 &&
                span_equal(buffer_span(&is->prepared), buffer_span(&was.prepared));
    buffer_free(&was.prepared);
    return idle;
}

/* A pause moves the sequence on, and so refuses the commit. */
static void write_position(struct sink_conn *conn, const struct checkpoint *checkpoint)
{
    const struct gauges *gauges = &checkpoint->gauges;
    const struct window *window = &gauges->window;
    int64_t now_ms = clock_wall_us() / 1000;
    int64_t fresh_at = gauges->is_fresh ? now_ms - (clock_monotonic_ms() - gauges->fresh_ms) : 0;
    int64_t sequence = db_run(
        conn,
        "UPDATE stream SET sequence = sequence + 1, position = ?2, version = ?3, source_us = ?4,"
        " last_id = ?5, prepared = ?6, journal = ?7, committed_at = ?8,"
        " fresh_at = nullif(max(iif(fresh_at <= ?8, fresh_at, 0), ?9), 0), window_ms = ?10,"
        " window_changes = ?11, window_advance_ms = ?12, window_waited_ms = ?13,"
        " waiting_for = ?14, changes = ?15 WHERE sequence = ?1 RETURNING sequence",
        PARAMS(INT(conn->stored.sequence), TEXT(checkpoint->position), INT(checkpoint->version),
               INT(checkpoint->source_us), INT(checkpoint->last_id),
               BLOB(buffer_span(&conn->stored.prepared)), BLOB(buffer_span(&checkpoint->journal)),
               INT(now_ms), INT(fresh_at), INT(window->length_ms), INT(window->changes),
               INT(window->advance_ms), INT(window->waited_ms), TEXT(gauges->waiting_for),
               INT(gauges->changes)));
    struct error spare;
    if (sequence)
        conn->stored.sequence = sequence;
    else
        error_set(db_fail(conn, &spare), ERROR_MOVED, "another writer has moved the checkpoint");
}

bool local_commit(struct sink_conn *conn, const struct checkpoint *checkpoint, struct error *err)
{
    write_tables(conn, checkpoint, clock_wall_us() / 1000);
    if (conn->last_request) {
        db_write(conn);
        db_run(conn, "DELETE FROM requests WHERE id <= ?1", PARAMS(INT(conn->last_request)));
        conn->last_request = 0;
    }
    bool lazy = note_stored(conn, checkpoint) && !conn->local->options->durable_position;
    (lazy ? db_write_lazily : db_write)(conn);
    write_position(conn, checkpoint);
    return db_end(conn, err);
}

bool local_rollback(struct sink_conn *conn, struct error *err)
{
    conn->last_request = 0;
    db_rollback(conn);
    return db_ok(conn, err);
}
