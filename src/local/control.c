/* A pause moves the stream's sequence on, which refuses the agent's next commit. The agent then
 * ends its threads and asks for the checkpoint again, which clears `working`. */
#include "local/control.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/identity.h"
#include "base/utf8.h"
#include "journal/journal.h"
#include "local/files.h"
#include "local/lock.h"
#include "local/slot.h"
#include "local/stream.h"

void local_record(struct sink_conn *conn, const struct trail_entry *entry)
{
    const struct identity *who = identity_get();
    const char *event = trail_event_name(entry->event);
    char *detail = utf8_mend(entry->detail);
    db_write(conn);
    db_run(conn,
           "INSERT INTO audit (event, source_db, source_table, detail, os_user, host)"
           " SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT ?7 OR (?1, ?4) IS NOT (SELECT event, detail"
           "  FROM audit WHERE source_db IS ?2 AND source_table IS ?3 ORDER BY id DESC LIMIT 1)",
           PARAMS(TEXT(event), TEXT(entry->table.db), TEXT(entry->table.table), TEXT(detail),
                  TEXT(who->user), TEXT(who->host), INT(entry->unless_repeated)));
    free(detail);
    if (conn->recorded[entry->event]++ % TRAIL_TRIM_EVERY == 0)
        db_run(conn,
               "DELETE FROM audit WHERE event = ?1 AND id <="
               " (SELECT id FROM audit WHERE event = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
               PARAMS(TEXT(event), INT(TRAIL_KEPT_ENTRIES)));
}

bool local_request(struct sink_conn *conn, const struct request *requests, size_t count,
                   struct error *err)
{
    files_require(conn);
    db_write(conn);
    for (size_t i = 0; i < count; i++) {
        const struct param *id = PARAMS(INT(requests[i].table_id));
        sqlite3_stmt *rows =
            db_query(conn, "SELECT source_db, source_table FROM tables WHERE table_id = ?1", id);
        while (db_next(conn, rows)) {
            db_run(conn, "INSERT INTO requests (table_id) VALUES (?1)", id);
            local_record(conn,
                         &(struct trail_entry){.event = TRAIL_RESNAPSHOT,
                                               .table = {row_text(rows, 0), row_text(rows, 1)}});
        }
    }
    return db_end(conn, err);
}

static bool look(struct sink_conn *conn, struct control_state *out, struct error *err)
{
    *out = (struct control_state){.exists = files_find(conn)};
    if (out->exists) {
        db_read(conn);
        out->paused = db_run(conn, "SELECT paused_at IS NOT NULL FROM stream", NULL);
        bool working = db_run(conn, "SELECT working FROM stream", NULL);
        out->running = lock_is_held(conn, LOCK_ELECTION);
        out->obeyed = !out->running || working != out->paused;
    }
    return db_end(conn, err);
}

static bool set_paused(struct sink_conn *conn, bool paused, bool *changed, struct error *err)
{
    files_require(conn);
    db_write(conn);
    *changed = db_run(conn,
                      "UPDATE stream SET paused_at = iif(?1, ?2, NULL), sequence = sequence + ?1"
                      " WHERE (paused_at IS NULL) = ?1 RETURNING 1",
                      PARAMS(INT(paused), INT(clock_wall_us() / 1000)));
    if (*changed)
        local_record(conn, &(struct trail_entry){.event = paused ? TRAIL_PAUSE : TRAIL_RESUME});
    return db_end(conn, err);
}

static bool measure(struct sink_conn *conn, struct remains *out, struct error *err)
{
    files_require(conn);
    db_read(conn);
    *out = (struct remains){0};
    out->copies = (uint64_t)db_run(conn, "SELECT count(*) FROM copies", NULL);
    out->parked_bytes = (uint64_t)db_run(conn, "SELECT sum(length(bytes)) FROM parked", NULL);
    return db_end(conn, err);
}

/* The journal goes first: left alone, it would pass for that of a stream with a warehouse. */
static bool drop(struct sink_conn *conn, struct error *err)
{
    const struct local *local = conn->local;
    files_require(conn);
    local_take_election(conn);
    local_add_cleanup(conn);
    if (!db_end(conn, err) || !journal_remove(local->dir, local->options->stream, err))
        return false;
    files_remove(conn);
    return db_end(conn, err);
}

const struct sink_control_ops local_control_ops = {
    .record = local_record,
    .look = look,
    .set_paused = set_paused,
    .measure = measure,
    .drop = drop,
};
