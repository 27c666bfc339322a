#include "local/db.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/pulse.h"
#include "local/lock.h"

enum {
    POLL_MS = 2,
    PATIENCE_MS = 60000, /* for another writer's transaction */
};

/* Parked changes hold rows, so what is deleted is overwritten. Nothing goes to temporary files. */
static const char SETUP_SQL[] = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                                "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608";

struct sink_conn *db_new(struct sink *sink, struct stop *stop, struct error *err)
{
    (void)err;
    struct sink_conn *conn = mem_new(1, sizeof *conn);
    *conn = (struct sink_conn){.local = (struct local *)sink, .stop = stop, .locks = -1};
    return conn;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void db_close(struct sink_conn *conn)
{
    map_free(&conn->statements, finalize);
    conn->statements = (struct map){0};
    sqlite3_close(conn->db);
    conn->db = NULL;
    conn->lazy = false;
}

void db_free(struct sink_conn *conn)
{
    if (!conn)
        return;
    db_close(conn);
    lock_close(conn);
    buffer_free(&conn->stored.prepared);
    buffer_free(&conn->bytes);
    free(conn);
}

struct error *db_fail(struct sink_conn *conn, struct error *spare)
{
    struct error *err = conn->failed ? spare : &conn->failure;
    conn->failed = true;
    return err;
}

static void advise(struct error *err, bool denied, bool full)
{
    if (denied)
        error_hint(err, "Run tailrace as the user who owns journal.dir, and see that the folder "
                        "is writable.");
    else if (full)
        error_hint(err, "Make room on the disk that holds journal.dir.");
}

void db_fail_errno(struct sink_conn *conn, const char *verb, const char *path)
{
    int cause = errno;
    bool denied = cause == EACCES || cause == EPERM || cause == EROFS;
    bool lasting = denied || cause == ENOENT || cause == ENOTDIR;
    struct error spare;
    struct error *err = db_fail(conn, &spare);
    error_set(err, lasting ? ERROR_SETUP : ERROR_RETRY, "cannot %s %s: %s", verb, path,
              strerror(cause));
    advise(err, denied, cause == ENOSPC || cause == EDQUOT);
}

static void fail_with(struct sink_conn *conn, int code)
{
    struct error spare;
    struct error *err = db_fail(conn, &spare);
    const char *path = conn->local->path;
    const char *cause = code == sqlite3_errcode(conn->db) ? sqlite3_errmsg(conn->db) : "";
    if (code == SQLITE_BUSY) {
        error_set(err, ERROR_RETRY, "another process keeps %s locked", path);
        error_hint(err, "It may be a frozen agent, or an open transaction in sqlite3.");
    } else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) {
        error_set(err, ERROR_DATA, "%s is damaged: %s", path, cause);
        error_hint(err, "Restore the whole folder, or move it away to start the stream again.");
    } else {
        bool denied = code == SQLITE_CANTOPEN || code == SQLITE_READONLY || code == SQLITE_PERM;
        error_set(err, denied ? ERROR_SETUP : ERROR_RETRY, "cannot use %s: %s", path,
                  *cause ? cause : sqlite3_errstr(code));
        advise(err, denied, code == SQLITE_FULL || code == SQLITE_IOERR);
    }
}

bool db_pause(struct sink_conn *conn)
{
    pulse_beat();
    return clock_monotonic_ms() < conn->wait_until_ms && stop_sleep(conn->stop, POLL_MS);
}

static int on_busy(void *context, int tries)
{
    struct sink_conn *conn = context;
    if (tries == 0)
        conn->wait_until_ms = clock_monotonic_ms() + PATIENCE_MS;
    return db_pause(conn);
}

void db_open(struct sink_conn *conn, const char *path)
{
    db_close(conn);
    if (conn->failed)
        return;
    int code = sqlite3_open_v2(path, &conn->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK) {
        fail_with(conn, code);
    } else {
        sqlite3_busy_handler(conn->db, on_busy, conn);
        /* One who may only read the folder could not make the -wal and -shm files. */
        sqlite3_file_control(conn->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
        db_script(conn, SETUP_SQL);
    }
    if (conn->failed)
        db_close(conn);
}

bool db_has_moved(struct sink_conn *conn)
{
    int moved = 0;
    sqlite3_file_control(conn->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

void db_script(struct sink_conn *conn, const char *sql)
{
    int code = conn->failed ? SQLITE_OK : sqlite3_exec(conn->db, sql, NULL, NULL, NULL);
    if (code != SQLITE_OK)
        fail_with(conn, code);
}

static int bind_param(sqlite3_stmt *statement, int at, const struct param *param)
{
    const char *bytes = (const char *)param->bytes.bytes;
    if (param->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, at, param->number);
    if (param->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, at, bytes, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, at, bytes ? bytes : "", param->bytes.size, SQLITE_STATIC);
}

sqlite3_stmt *db_query(struct sink_conn *conn, const char *sql, const struct param *params)
{
    if (conn->failed)
        return NULL;
    int code = SQLITE_OK;
    sqlite3_stmt *statement = map_get(&conn->statements, (const void *)&sql, sizeof sql);
    if (!statement) {
        code = sqlite3_prepare_v3(conn->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
        if (code == SQLITE_OK)
            map_put(&conn->statements, (const void *)&sql, sizeof sql, statement);
    }
    for (int i = 0; code == SQLITE_OK && params && params[i].type; i++)
        code = bind_param(statement, i + 1, &params[i]);
    if (code == SQLITE_OK)
        return statement;
    fail_with(conn, code);
    return NULL;
}

bool db_next(struct sink_conn *conn, sqlite3_stmt *rows)
{
    int code = conn->failed ? SQLITE_DONE : sqlite3_step(rows);
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        fail_with(conn, code);
    db_done(rows);
    return false;
}

void db_done(sqlite3_stmt *rows)
{
    sqlite3_reset(rows);
}

int64_t db_run(struct sink_conn *conn, const char *sql, const struct param *params)
{
    sqlite3_stmt *rows = db_query(conn, sql, params);
    if (!db_next(conn, rows))
        return 0;
    int64_t first = sqlite3_column_int64(rows, 0);
    while (db_next(conn, rows))
        ;
    return first;
}

const char *row_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

struct span row_bytes(sqlite3_stmt *row, int column)
{
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    return (struct span){bytes, (size_t)sqlite3_column_bytes(row, column)};
}

const char *db_numbers(struct sink_conn *conn, const uint64_t *numbers, size_t count)
{
    conn->bytes.size = 0;
    buffer_add_byte(&conn->bytes, '[');
    for (size_t i = 0; i < count; i++) {
        if (i)
            buffer_add_byte(&conn->bytes, ',');
        buffer_add_decimal(&conn->bytes, numbers[i]);
    }
    buffer_add_byte(&conn->bytes, ']');
    return buffer_text(&conn->bytes);
}

static bool in_transaction(const struct sink_conn *conn)
{
    return conn->db && !sqlite3_get_autocommit(conn->db);
}

void db_read(struct sink_conn *conn)
{
    if (!in_transaction(conn))
        db_run(conn, "BEGIN", NULL);
}

/* SQLite has no queue, so a busy applier would always be back before a writer that polls. Whoever
 * holds the turn is next. */
static void begin_write(struct sink_conn *conn, bool lazy)
{
    if (conn->failed || in_transaction(conn))
        return;
    if (lazy != conn->lazy)
        db_script(conn, lazy ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
    if (!conn->failed)
        conn->lazy = lazy;
    if (!lock_take(conn, LOCK_TURN, PATIENCE_MS)) {
        fail_with(conn, SQLITE_BUSY);
        return;
    }
    db_run(conn, "BEGIN IMMEDIATE", NULL);
    lock_release(conn, LOCK_TURN);
}

void db_write(struct sink_conn *conn)
{
    begin_write(conn, false);
}

void db_write_lazily(struct sink_conn *conn)
{
    begin_write(conn, true);
}

bool db_ok(const struct sink_conn *conn, struct error *err)
{
    if (conn->failed)
        *err = conn->failure;
    return !conn->failed;
}

bool db_end(struct sink_conn *conn, struct error *err)
{
    if (in_transaction(conn))
        db_run(conn, "COMMIT", NULL);
    bool ok = db_ok(conn, err);
    db_rollback(conn);
    return ok;
}

void db_rollback(struct sink_conn *conn)
{
    conn->failed = false;
    if (in_transaction(conn))
        db_run(conn, "ROLLBACK", NULL);
    lock_release_tables(conn);
}

bool db_empty_log(struct sink_conn *conn, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    bool busy = !lock_take(conn, LOCK_TURN, PATIENCE_MS);
    /* It does not wait for another connection's checkpoint by itself. */
    for (bool again = !busy; again;) {
        busy = db_run(conn, "PRAGMA wal_checkpoint(TRUNCATE)", NULL);
        conn->wait_until_ms = deadline_ms;
        again = busy && db_pause(conn);
    }
    lock_release(conn, LOCK_TURN);
    if (busy)
        fail_with(conn, SQLITE_BUSY);
    return db_end(conn, err);
}
