#include "local/slot.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "local/control.h"
#include "local/files.h"

static const char CREATE_SQL[] =
    "PRAGMA user_version = " STATE_FORMAT ";"
    "CREATE TABLE cleanups (id INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL,"
    " slot TEXT NOT NULL, server TEXT NOT NULL, position TEXT, since INTEGER NOT NULL,"
    " attempts INTEGER NOT NULL DEFAULT 0, tried_at INTEGER, reason TEXT, in_use "
    "INTEGER);" AUDIT_SQL;

/* A connection to cleanups.db. It must not be moved. */
struct ledger {
    struct local local;
    struct sink_conn *conn;
};

/* Whether it has its tables. A crash may have left an empty file. */
static bool ledger_open(struct ledger *ledger, const struct sink_conn *owner)
{
    const struct local *local = owner->local;
    int folder_size = (int)(strlen(local->path) - strlen(STATE_FILE));
    char *path = mem_printf("%.*scleanups.db", folder_size, local->path);
    ledger->local = (struct local){.options = local->options,
                                   .dir = local->dir,
                                   .path = path,
                                   .lock_path = mem_printf("%s.lock", path)};
    ledger->conn = db_new(&ledger->local.sink, owner->stop, NULL);
    if (access(path, F_OK) != 0) {
        if (errno != ENOENT)
            db_fail_errno(ledger->conn, "reach", path);
        return false;
    }
    db_open(ledger->conn, path);
    if (db_run(ledger->conn, "PRAGMA user_version", NULL) == 0)
        return false;
    files_check_format(ledger->conn);
    return true;
}

/* Commits. A failure becomes the owner's. */
static void ledger_close(struct ledger *ledger, struct sink_conn *owner)
{
    struct error err;
    struct error spare;
    if (!db_end(ledger->conn, &err))
        *db_fail(owner, &spare) = err;
    db_free(ledger->conn);
    free(ledger->local.path);
    free(ledger->local.lock_path);
}

static void ledger_create(struct ledger *ledger)
{
    int file = files_create_empty(ledger->conn, ledger->local.path);
    if (file >= 0)
        close(file);
    db_open(ledger->conn, ledger->local.path);
    db_write(ledger->conn);
    db_script(ledger->conn, CREATE_SQL);
}

void local_add_cleanup(struct sink_conn *conn)
{
    sqlite3_stmt *rows = db_query(
        conn, "SELECT name, slot, slot_server, position FROM stream WHERE slot IS NOT NULL", NULL);
    while (db_next(conn, rows)) {
        struct ledger ledger;
        if (!ledger_open(&ledger, conn))
            ledger_create(&ledger);
        db_write(ledger.conn);
        db_run(ledger.conn,
               "INSERT INTO cleanups (stream, slot, server, position, since)"
               " VALUES (?1, ?2, ?3, ?4, ?5)",
               PARAMS(TEXT(row_text(rows, 0)), TEXT(row_text(rows, 1)), TEXT(row_text(rows, 2)),
                      TEXT(row_text(rows, 3)), INT(clock_wall_us() / 1000)));
        ledger_close(&ledger, conn);
    }
}

static bool list(struct sink_conn *conn, struct arena *arena, struct cleanup **out, size_t *count,
                 struct error *err)
{
    struct ledger ledger;
    *count = 0;
    if (ledger_open(&ledger, conn)) {
        db_read(ledger.conn);
        size_t room = (size_t)db_run(ledger.conn, "SELECT count(*) FROM cleanups", NULL);
        *out = arena_new(arena, room + 1, sizeof **out);
        sqlite3_stmt *rows =
            db_query(ledger.conn,
                     "SELECT id, stream, slot, server, position, since * 1000, attempts,"
                     " tried_at * 1000, reason, in_use FROM cleanups ORDER BY id DESC",
                     NULL);
        while (db_next(ledger.conn, rows))
            (*out)[(*count)++] = (struct cleanup){
                .id = sqlite3_column_int64(rows, 0),
                .stream = arena_strdup(arena, row_text(rows, 1)),
                .slot = arena_strdup(arena, row_text(rows, 2)),
                .server = arena_strdup(arena, row_text(rows, 3)),
                .position = arena_strdup(arena, row_text(rows, 4)),
                .since_us = sqlite3_column_int64(rows, 5),
                .attempts = sqlite3_column_int64(rows, 6),
                .tried_us = sqlite3_column_int64(rows, 7),
                .reason = arena_strdup(arena, row_text(rows, 8)),
                .in_use = sqlite3_column_int(rows, 9),
            };
    }
    ledger_close(&ledger, conn);
    return db_end(conn, err);
}

static bool give_up(struct sink_conn *conn, const char *why, bool *stored, struct error *err)
{
    files_require(conn);
    db_write(conn);
    *stored = db_run(conn, "SELECT paused_at IS NOT NULL FROM stream", NULL);
    if (*stored && db_run(conn,
                          "INSERT INTO requests (table_id)"
                          " SELECT ?1 EXCEPT SELECT table_id FROM requests RETURNING 1",
                          PARAMS(INT(REQUEST_AFRESH))))
        local_record(conn, &(struct trail_entry){.event = TRAIL_SLOT_DROPPED, .detail = why});
    return db_end(conn, err);
}

static bool park(struct sink_conn *conn, const struct cleanup *cleanup, struct error *err)
{
    struct ledger ledger;
    if (ledger_open(&ledger, conn)) {
        db_write(ledger.conn);
        db_run(ledger.conn,
               "UPDATE cleanups SET attempts = attempts + 1, tried_at = ?2, reason = ?3,"
               " in_use = ?4 WHERE id = ?1",
               PARAMS(INT(cleanup->id), INT(clock_wall_us() / 1000), TEXT(cleanup->reason),
                      INT(cleanup->in_use)));
    }
    ledger_close(&ledger, conn);
    return db_end(conn, err);
}

static bool finish(struct sink_conn *conn, const struct cleanup *cleanup,
                   const struct trail_entry *entry, struct error *err)
{
    struct ledger ledger;
    if (ledger_open(&ledger, conn)) {
        db_write(ledger.conn);
        if (db_run(ledger.conn, "DELETE FROM cleanups WHERE id = ?1 RETURNING 1",
                   PARAMS(INT(cleanup->id))) &&
            entry)
            local_record(ledger.conn, entry);
        if (db_run(ledger.conn,
                   "SELECT NOT EXISTS (SELECT 1 FROM cleanups UNION ALL SELECT 1 FROM audit)",
                   NULL)) {
            db_run(ledger.conn, "COMMIT", NULL);
            files_remove(ledger.conn);
        }
    }
    ledger_close(&ledger, conn);
    return db_end(conn, err);
}

const struct sink_slot_ops local_slot_ops = {
    .give_up = give_up,
    .list = list,
    .park = park,
    .finish = finish,
};
