#include "local/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "journal/journal.h"
#include "local/lock.h"

/* Times are milliseconds since 1970, and lists of epochs are JSON arrays. */
static const char CREATE_SQL[] =
    "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = OFF; BEGIN;"
    "PRAGMA user_version = " STATE_FORMAT ";"

    "CREATE TABLE stream (name TEXT NOT NULL, sequence INTEGER NOT NULL DEFAULT 0, position TEXT,"
    " version INTEGER, source_us INTEGER, last_id INTEGER, prepared BLOB, journal BLOB,"
    " paused_at INTEGER, working INTEGER NOT NULL DEFAULT 1,"
    " slot TEXT, slot_server TEXT, max_pause_ms INTEGER, max_pause_bytes INTEGER,"
    /* For reports. */
    " fresh_at INTEGER, committed_at INTEGER, changes INTEGER, window_ms INTEGER,"
    " window_changes INTEGER, window_advance_ms INTEGER, window_waited_ms INTEGER,"
    " waiting_for TEXT, agent_host TEXT, agent_pid INTEGER, agent_version TEXT,"
    " elected_at INTEGER);"

    "CREATE TABLE tables (table_id INTEGER PRIMARY KEY, source_db TEXT NOT NULL,"
    " source_table TEXT NOT NULL, state TEXT NOT NULL, error TEXT, fresh_at INTEGER NOT NULL,"
    " packed BLOB NOT NULL);"

    "CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, table_id INTEGER NOT NULL);"

    "CREATE TABLE parked (id INTEGER PRIMARY KEY AUTOINCREMENT, epochs TEXT NOT NULL,"
    " bytes BLOB NOT NULL);"

    "CREATE TABLE copies (epoch INTEGER PRIMARY KEY, table_id INTEGER NOT NULL);"

    "CREATE TABLE ranges (epoch INTEGER, number INTEGER, lower_key TEXT, upper_key TEXT,"
    " row_count INTEGER NOT NULL, seen TEXT NOT NULL, PRIMARY KEY (epoch, number));" AUDIT_SQL;

void files_check_format(struct sink_conn *conn)
{
    int64_t format = db_run(conn, "PRAGMA user_version", NULL);
    if (conn->failed || format == strtol(STATE_FORMAT, NULL, 10))
        return;
    struct error spare;
    struct error *err = db_fail(conn, &spare);
    error_set(err, ERROR_SETUP,
              "%s has format %" PRId64 ", and this tailrace reads format " STATE_FORMAT,
              conn->local->path, format);
    error_hint(err, format ? "Upgrade tailrace to the version that wrote it, or a newer one."
                           : "Restore the whole folder, or move it away to start again.");
}

static bool journal_exists(const char *dir)
{
    struct arena arena = {0};
    struct journal_state state;
    struct error err;
    bool exists = journal_inspect(dir, &arena, &state, &err) || err.kind != ERROR_MISSING;
    arena_free(&arena);
    return exists;
}

static void refuse_journal(struct sink_conn *conn)
{
    struct error spare;
    struct error *err = db_fail(conn, &spare);
    error_set(err, ERROR_SETUP, "the journal in %s has no " STATE_FILE " beside it",
              conn->local->dir);
    error_detail(err, "So its stream keeps its position in a warehouse, and none is set.");
    error_hint(err, "Set warehouse.url again. To do without it from now on, run \"tailrace "
                    "drop-stream\" with it first. If " STATE_FILE
                    " was lost, move the folder away to start again.");
}

bool files_find_any(struct sink_conn *conn)
{
    const struct local *local = conn->local;
    if (conn->failed || (conn->db && !db_has_moved(conn)))
        return !conn->failed;
    if (conn->db)
        lock_close(conn);
    db_close(conn);
    /* In this order, as local.db is made before the journal and removed after it. */
    bool has_journal = journal_exists(local->dir);
    if (access(local->path, F_OK) == 0) {
        db_open(conn, local->path);
        files_check_format(conn);
    } else if (errno != ENOENT) {
        db_fail_errno(conn, "reach", local->path);
    } else if (has_journal && journal_exists(local->dir)) {
        refuse_journal(conn);
    }
    if (conn->failed)
        db_close(conn);
    return conn->db != NULL;
}

bool files_find_named(struct sink_conn *conn, const char *stream)
{
    if (!files_find_any(conn))
        return false;
    sqlite3_stmt *rows =
        db_query(conn, "SELECT name FROM stream WHERE name <> ?1", PARAMS(TEXT(stream)));
    while (db_next(conn, rows)) {
        struct error spare;
        struct error *err = db_fail(conn, &spare);
        error_set(err, ERROR_USAGE, "%s belongs to stream \"%s\", not \"%s\"", conn->local->dir,
                  row_text(rows, 0), stream);
        error_hint(err, "Give that stream's name, or give each stream a journal.dir of its own.");
    }
    return !conn->failed;
}

bool files_find(struct sink_conn *conn)
{
    return files_find_named(conn, conn->local->options->stream);
}

void files_require(struct sink_conn *conn)
{
    if (files_find(conn))
        return;
    struct error spare;
    struct error *err = db_fail(conn, &spare);
    error_set(err, ERROR_SETUP, "%s is gone", conn->local->path);
    error_hint(err, "Put the folder back, or restart the agent to start the stream again.");
}

static void sync_folder(struct sink_conn *conn, const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || fsync(folder) != 0)
        db_fail_errno(conn, "sync", path);
    if (folder >= 0)
        close(folder);
}

void files_make_folder(struct sink_conn *conn)
{
    const struct local *local = conn->local;
    conn->failed =
        conn->failed || !journal_claim(local->dir, local->options->stream, &conn->failure);
}

/* What root made in the agent's folder would otherwise shut the agent out. */
int files_create_empty(struct sink_conn *conn, const char *path)
{
    struct stat folder;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0 && stat(conn->local->dir, &folder) == 0 &&
        fchmod(file, S_IRUSR | S_IWUSR | (folder.st_mode & S_IRGRP)) == 0 &&
        (geteuid() != 0 || folder.st_uid == 0 || fchown(file, folder.st_uid, folder.st_gid) == 0))
        return file;
    db_fail_errno(conn, "create", path);
    if (file >= 0)
        close(file);
    return -1;
}

static void remove_files(struct sink_conn *conn, const char *const *suffixes)
{
    for (; *suffixes && !conn->failed; suffixes++) {
        char *path = mem_printf("%s%s", conn->local->path, *suffixes);
        if (unlink(path) != 0 && errno != ENOENT)
            db_fail_errno(conn, "remove", path);
        free(path);
    }
}

static void remove_logs(struct sink_conn *conn)
{
    remove_files(
        conn, (const char *const[]){"-wal", "-shm", ".new-journal", ".new-wal", ".new-shm", NULL});
}

/* It is made under another name, so that nobody finds half of it. */
void files_create(struct sink_conn *conn)
{
    const struct local *local = conn->local;
    char *draft = mem_printf("%s.new", local->path);
    remove_files(conn, (const char *const[]){".new", NULL});
    remove_logs(conn);
    int file = conn->failed ? -1 : files_create_empty(conn, draft);
    db_open(conn, draft);
    db_script(conn, CREATE_SQL);
    db_run(conn, "INSERT INTO stream (name) VALUES (?1)", PARAMS(TEXT(local->options->stream)));
    db_script(conn, "COMMIT; PRAGMA journal_mode = WAL");
    db_close(conn);
    if (!conn->failed && fsync(file) != 0)
        db_fail_errno(conn, "sync", draft);
    if (file >= 0)
        close(file);
    remove_logs(conn);
    if (!conn->failed && rename(draft, local->path) != 0)
        db_fail_errno(conn, "create", local->path);
    free(draft);
    sync_folder(conn, local->dir);
    files_require(conn);
}

void files_remove(struct sink_conn *conn)
{
    db_close(conn);
    remove_files(conn, (const char *const[]){"", ".new", NULL});
    remove_logs(conn);
    remove_files(conn, (const char *const[]){".lock", NULL});
    sync_folder(conn, conn->local->dir);
    lock_close(conn);
}
