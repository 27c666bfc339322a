#include "local/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "local/files.h"

enum {
    /* Two bytes a table: a gate, at which one who wants it alone stops newcomers, and its lock. */
    FIRST_TABLE_BYTE = 16,
};

static bool open_file(struct sink_conn *conn)
{
    const char *path = conn->local->lock_path;
    if (conn->failed || conn->locks >= 0)
        return !conn->failed;
    conn->locks = open(path, O_RDWR | O_CLOEXEC);
    if (conn->locks < 0 && errno == ENOENT)
        conn->locks = files_create_empty(conn, path);
    else if (conn->locks < 0)
        db_fail_errno(conn, "open", path);
    return conn->locks >= 0;
}

static bool set_lock(struct sink_conn *conn, short type, off_t start, off_t length)
{
    struct flock range = {.l_type = type, .l_start = start, .l_len = length};
    return fcntl(conn->locks, F_OFD_SETLK, &range) == 0;
}

static bool await_byte(struct sink_conn *conn, short type, off_t byte, int64_t patience_ms)
{
    conn->wait_until_ms = clock_monotonic_ms() + patience_ms;
    while (open_file(conn)) {
        if (set_lock(conn, type, byte, 1))
            return true;
        if (errno != EAGAIN && errno != EACCES)
            db_fail_errno(conn, "lock", conn->local->lock_path);
        else if (!db_pause(conn))
            break;
    }
    return false;
}

/* drop-stream removes the file, and a lock on a removed one shuts nobody out. */
bool lock_take(struct sink_conn *conn, enum lock lock, int64_t patience_ms)
{
    struct stat file;
    while (await_byte(conn, F_WRLCK, lock, patience_ms)) {
        if (lock != LOCK_ELECTION || fstat(conn->locks, &file) != 0 || file.st_nlink > 0)
            return true;
        lock_close(conn);
    }
    return false;
}

void lock_release(struct sink_conn *conn, enum lock lock)
{
    set_lock(conn, F_UNLCK, lock, 1);
}

bool lock_is_held(struct sink_conn *conn, enum lock lock)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = lock, .l_len = 1};
    int file = open(conn->local->lock_path, O_RDONLY | O_CLOEXEC);
    bool known = file >= 0 && fcntl(file, F_OFD_GETLK, &range) == 0;
    if (!known && errno != ENOENT)
        db_fail_errno(conn, "test", conn->local->lock_path);
    if (file >= 0)
        close(file);
    return known && range.l_type != F_UNLCK;
}

void lock_table(struct sink_conn *conn, uint32_t table_id, enum table_use use)
{
    /* `forget` may have to read a large journal. A loader can wait for that, but not the applier.
     */
    static const int64_t patience_ms[] = {
        [USE_LOAD] = 600000, [USE_PUBLISH] = 100, [USE_ERASE] = 5000};
    off_t gate = FIRST_TABLE_BYTE + 2 * (off_t)table_id;
    short type = use == USE_ERASE ? F_WRLCK : F_RDLCK;
    conn->holds_tables = true;
    if (await_byte(conn, type, gate, patience_ms[use]) &&
        await_byte(conn, type, gate + 1, patience_ms[use])) {
        set_lock(conn, F_UNLCK, gate, 1);
        return;
    }
    struct error spare;
    struct error *err = db_fail(conn, &spare);
    error_set(err, use == USE_LOAD ? ERROR_RETRY : ERROR_BUSY,
              use == USE_ERASE ? "its copy is being loaded or published"
                               : "\"tailrace forget\" is erasing a row of the table");
    if (use == USE_PUBLISH)
        err->table_id = table_id;
}

void lock_release_tables(struct sink_conn *conn)
{
    if (conn->holds_tables)
        set_lock(conn, F_UNLCK, FIRST_TABLE_BYTE, 0);
    conn->holds_tables = false;
}

void lock_close(struct sink_conn *conn)
{
    if (conn->locks >= 0)
        close(conn->locks);
    conn->locks = -1;
    conn->elected = conn->holds_tables = false;
}
