#include "local/copy.h"

#include "local/files.h"
#include "local/lock.h"

#define LISTED "(SELECT value FROM json_each(?1))"
#define HAS_LISTED_EPOCH "EXISTS (SELECT 1 FROM json_each(epochs) WHERE value IN " LISTED ")"

bool local_park(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                struct span bytes, struct error *err)
{
    db_write(conn);
    db_run(conn, "INSERT INTO parked (epochs, bytes) VALUES (?1, ?2)",
           PARAMS(TEXT(db_numbers(conn, epochs, epoch_count)), BLOB(bytes)));
    return db_ok(conn, err);
}

/* No statement stays open while a chunk is consumed, as the consumer may park. */
bool local_unpark(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                  parked_consumer *consume, void *context, struct error *err)
{
    struct buffer chunk = {0};
    bool ok = true;
    for (int64_t id = 0; ok;) {
        sqlite3_stmt *rows = db_query(
            conn, "SELECT id, bytes FROM parked WHERE id > ?2 AND " HAS_LISTED_EPOCH " ORDER BY id",
            PARAMS(TEXT(db_numbers(conn, epochs, epoch_count)), INT(id)));
        if (!db_next(conn, rows))
            break;
        id = sqlite3_column_int64(rows, 0);
        struct span bytes = row_bytes(rows, 1);
        chunk.size = 0;
        buffer_add(&chunk, bytes.bytes, bytes.size);
        db_done(rows);
        ok = consume(context, buffer_span(&chunk), err);
    }
    buffer_free(&chunk);
    return ok && db_ok(conn, err);
}

bool local_resume(struct sink_conn *conn, uint32_t table_id, struct error *err)
{
    lock_table(conn, table_id, USE_PUBLISH);
    return db_ok(conn, err);
}

bool local_publish(struct sink_conn *conn, const struct table *table, struct error *err)
{
    return local_resume(conn, table->id, err);
}

bool local_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                 struct error *err)
{
    const struct param *kept = PARAMS(TEXT(db_numbers(conn, epochs, epoch_count)));
    db_write(conn);
    db_run(conn, "DELETE FROM parked WHERE NOT " HAS_LISTED_EPOCH, kept);
    db_run(conn, "DELETE FROM ranges WHERE epoch NOT IN " LISTED, kept);
    db_run(conn, "DELETE FROM copies WHERE epoch NOT IN " LISTED, kept);
    return db_ok(conn, err);
}

static void list_ranges(struct sink_conn *conn, uint64_t epoch, struct arena *arena,
                        struct loaded_range **ranges, size_t *count)
{
    size_t room =
        (size_t)db_run(conn, "SELECT count(*) FROM ranges WHERE epoch = ?1", PARAMS(INT(epoch)));
    *ranges = arena_new(arena, room, sizeof **ranges);
    *count = 0;
    sqlite3_stmt *rows = db_query(conn,
                                  "SELECT number, lower_key, upper_key, row_count, seen"
                                  " FROM ranges WHERE epoch = ?1 ORDER BY number LIMIT ?2",
                                  PARAMS(INT(epoch), INT(room)));
    while (db_next(conn, rows))
        (*ranges)[(*count)++] = (struct loaded_range){
            .number = (uint64_t)sqlite3_column_int64(rows, 0),
            .range.lower = arena_strdup(arena, row_text(rows, 1)),
            .range.upper = arena_strdup(arena, row_text(rows, 2)),
            .rows = (uint64_t)sqlite3_column_int64(rows, 3),
            .seen = arena_strdup(arena, row_text(rows, 4)),
        };
}

/* A copy that a power cut takes back here has no range yet, and is opened again. */
bool local_load_open(struct sink_conn *conn, uint32_t table_id, uint64_t epoch,
                     const struct copy *copy, struct arena *arena, struct loaded_range **ranges,
                     size_t *range_count, struct error *err)
{
    (void)copy;
    files_require(conn);
    db_write_lazily(conn);
    db_run(conn, "INSERT INTO copies VALUES (?1, ?2) ON CONFLICT DO NOTHING",
           PARAMS(INT(epoch), INT(table_id)));
    list_ranges(conn, epoch, arena, ranges, range_count);
    return db_end(conn, err);
}

static uint32_t find_copy(struct sink_conn *conn, uint64_t epoch)
{
    struct error spare;
    int64_t table_id =
        db_run(conn, "SELECT table_id FROM copies WHERE epoch = ?1", PARAMS(INT(epoch)));
    if (!table_id)
        error_set(db_fail(conn, &spare), ERROR_STALE, "the copy is gone from " STATE_FILE);
    return (uint32_t)table_id;
}

bool local_load_begin(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                      struct error *err)
{
    (void)copy;
    conn->loaded_epoch = epoch;
    files_require(conn);
    lock_table(conn, find_copy(conn, epoch), USE_LOAD);
    return db_ok(conn, err);
}

bool local_load_end(struct sink_conn *conn, const struct loaded_range *range, struct error *err)
{
    struct error spare;
    db_write(conn);
    find_copy(conn, conn->loaded_epoch);
    if (!db_run(conn,
                "INSERT INTO ranges VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING"
                " RETURNING 1",
                PARAMS(INT(conn->loaded_epoch), INT(range->number), TEXT(range->range.lower),
                       TEXT(range->range.upper), INT(range->rows), TEXT(range->seen))))
        error_set(db_fail(conn, &spare), ERROR_RETRY,
                  "another loader has stored the same range of the copy");
    return db_end(conn, err);
}

bool local_load_finish(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                       struct error *err)
{
    (void)copy;
    files_require(conn);
    find_copy(conn, epoch);
    return db_end(conn, err);
}
