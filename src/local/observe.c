#include "local/observe.h"

#include "base/clock.h"
#include "base/mem.h"
#include "local/files.h"
#include "local/stream.h"

static int64_t age_of(sqlite3_stmt *row, int column, int64_t now_ms)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return UNKNOWN;
    int64_t at_ms = sqlite3_column_int64(row, column);
    return at_ms < now_ms ? now_ms - at_ms : 0;
}

static bool list_streams(struct sink_conn *conn, struct arena *arena, const char ***names,
                         size_t *count, struct error *err)
{
    *names = (const char **)arena_new(arena, 1, sizeof(const char *));
    *count = 0;
    if (files_find_any(conn)) {
        sqlite3_stmt *rows = db_query(conn, "SELECT name FROM stream LIMIT 1", NULL);
        while (db_next(conn, rows))
            (*names)[(*count)++] = arena_strdup(arena, row_text(rows, 0));
    }
    return db_end(conn, err);
}

static void read_gauges(struct sink_conn *conn, int64_t now_ms, struct arena *arena,
                        struct observation *out)
{
    struct gauges *gauges = &out->inspection.checkpoint.gauges;
    sqlite3_stmt *rows =
        db_query(conn,
                 "SELECT fresh_at, committed_at, elected_at, agent_host, agent_pid,"
                 " agent_version, window_ms, window_changes, window_advance_ms,"
                 " window_waited_ms, waiting_for, slot, slot_server, max_pause_ms,"
                 " max_pause_bytes FROM stream",
                 NULL);
    while (db_next(conn, rows)) {
        out->lag_ms = age_of(rows, 0, now_ms);
        out->silent_ms = age_of(rows, 1, now_ms);
        out->elected_ms = age_of(rows, 2, now_ms);
        out->agent_host = arena_strdup(arena, row_text(rows, 3));
        out->agent_pid = sqlite3_column_int64(rows, 4);
        out->agent_version = arena_strdup(arena, row_text(rows, 5));
        gauges->window =
            (struct window){sqlite3_column_int64(rows, 6), sqlite3_column_int64(rows, 7),
                            sqlite3_column_int64(rows, 8), sqlite3_column_int64(rows, 9)};
        mem_replace(&gauges->waiting_for, row_text(rows, 10));
        out->slot = (struct slot_terms){
            arena_strdup(arena, row_text(rows, 11)), arena_strdup(arena, row_text(rows, 12)),
            sqlite3_column_int64(rows, 13), sqlite3_column_int64(rows, 14)};
    }
}

/* In the snapshot, and so in the order, of the checkpoint's tables. */
static void read_table_lags(struct sink_conn *conn, int64_t now_ms, struct arena *arena,
                            struct observation *out)
{
    size_t count = out->inspection.checkpoint.table_count;
    out->table_lag_ms = arena_new(arena, count + 1, sizeof *out->table_lag_ms);
    sqlite3_stmt *rows = db_query(
        conn, "SELECT state = 'streaming', fresh_at FROM tables ORDER BY table_id LIMIT ?1",
        PARAMS(INT(count)));
    for (size_t i = 0; db_next(conn, rows); i++)
        out->table_lag_ms[i] = sqlite3_column_int(rows, 0) ? out->lag_ms : age_of(rows, 1, now_ms);
}

static bool observe(struct sink_conn *conn, const char *stream, struct arena *arena,
                    struct observation *out, struct error *err)
{
    *out = (struct observation){.lag_ms = UNKNOWN, .silent_ms = UNKNOWN, .elected_ms = UNKNOWN};
    if (files_find_named(conn, stream)) {
        db_read(conn);
        local_read_inspection(conn, &out->inspection);
        int64_t now_ms = clock_wall_us() / 1000;
        read_gauges(conn, now_ms, arena, out);
        read_table_lags(conn, now_ms, arena, out);
    }
    if (db_end(conn, err))
        return true;
    checkpoint_free(&out->inspection.checkpoint);
    return false;
}

/* Nobody else has sessions or views here. */
static bool find_blocker(struct sink_conn *conn, const struct checkpoint *checkpoint,
                         struct arena *arena, struct blocker *out, struct error *err)
{
    (void)conn, (void)checkpoint, (void)arena, (void)err;
    *out = (struct blocker){0};
    return true;
}

static bool list_views(struct sink_conn *conn, const uint64_t *table_ids, size_t table_count,
                       struct arena *arena, const char ***names, size_t *count, struct error *err)
{
    (void)conn, (void)table_ids, (void)table_count, (void)arena, (void)err;
    *names = NULL;
    *count = 0;
    return true;
}

const struct sink_report_ops local_report_ops = {
    .streams = list_streams,
    .observe = observe,
    .blocker = find_blocker,
    .views = list_views,
};
