#include "warehouse/cascade_run.h"

#include <xxhash.h>

#include "warehouse/apply.h"
#include "warehouse/arrays.h"
#include "warehouse/cascade_sql.h"
#include "warehouse/witness.h"

enum {
    /* Each mix of roots has its own statement, so not all can be kept. */
    MAX_PREPARED = 64,
    /* For this many, a plan that fits the tables' present sizes is worth its cost. */
    PLANNED_SEEDS = 512,
};

static void add_arrays(struct sink_conn *conn, const struct cascade_plan *plan, size_t at,
                       const struct seed *seeds, size_t count, struct buffer *params)
{
    const struct plan_root *root = &plan->roots[at];
    const struct match *match = &plan->edges[root->edge].match;
    enum type types[1 + 2 * PLAN_MAX_KEY_COLUMNS] = {TYPE_INT64};
    size_t width = 1 + match->count;
    for (size_t i = 0; i < match->count; i++) {
        types[1 + i] = match->columns[i].column->source->type;
        if (root->changed >> i & 1)
            types[width++] = types[1 + i];
    }
    struct buffer *columns = arena_new(&conn->scratch, width, sizeof *columns);
    size_t length = 0;
    for (const struct seed *seed = seeds; seed < seeds + count; seed++) {
        if (seed->root != at)
            continue;
        const uint8_t *field = seed->fields;
        for (size_t i = 0; i < width; field += encode_field_size(field), i++)
            buffer_add(&columns[i], field, encode_field_size(field));
        length++;
    }
    for (size_t i = 0; i < width; i++) {
        struct pg_param param =
            arrays_wrap(&conn->scratch, types[i], length, buffer_span(&columns[i]));
        buffer_add(params, &param, sizeof param);
        buffer_free(&columns[i]);
    }
}

static bool may_prepare(struct sink_conn *conn, const char *sql)
{
    uint64_t hash = XXH3_64bits(sql, strlen(sql));
    if (conn->cascade_statements.count < MAX_PREPARED)
        map_put(&conn->cascade_statements, &hash, sizeof hash, conn);
    return map_get(&conn->cascade_statements, &hash, sizeof hash) != NULL;
}

static void send_statement(struct sink_conn *conn, const struct cascade_plan *plan, const char *sql,
                           const struct seed *seeds, size_t count)
{
    struct buffer list = {0};
    struct pg_param lowest = pg_int(seeds[0].stamp.version);
    buffer_add(&list, &lowest, sizeof lowest);
    for (size_t i = 0; i < plan->size.roots; i++)
        add_arrays(conn, plan, i, seeds, count, &list);
    if (cascade_plan_is_stamped(plan)) {
        struct pg_param stamp[] = {pg_int(seeds[0].stamp.transaction),
                                   pg_int(seeds[0].stamp.committed_us)};
        buffer_add(&list, stamp, sizeof stamp);
    }
    struct pg_params params = {(const void *)list.bytes, list.size / sizeof lowest};
    /* A table that is locked or gone fails a statement of its own, which names it. */
    for (size_t i = 0; i < plan->size.tables; i++) {
        const struct plan_table *table = &plan->tables[i];
        conn_note_written(conn, table->id);
        if (i > 0)
            pg_send_for(
                conn->pg, table->id,
                arena_printf(&conn->scratch, "LOCK ONLY %s IN ROW EXCLUSIVE MODE", table->relation),
                PG_NO_PARAMS);
    }
    if (count < PLANNED_SEEDS && may_prepare(conn, sql))
        pg_send_for(conn->pg, plan->tables[0].id, sql, params);
    else
        pg_send_once(conn->pg, plan->tables[0].id, sql, params);
    buffer_free(&list);
    arena_reset(&conn->scratch);
}

/* The statement writes several tables, and the server does not always say which one refused. So
 * none is failed here: if something of a user's is in the way, the copy meets it too. */
static bool blame(struct sink_conn *conn, struct error *err)
{
    if (err->kind != ERROR_TABLE)
        return false;
    uint32_t named = apply_find_table(conn, pg_failed_relation(conn->pg));
    err->kind = ERROR_STALE;
    err->table_id = named ? named : err->table_id;
    err->hint[0] = '\0';
    return error_context(err, "cannot perform a cascade");
}

/* One statement's result, as it arrives. */
struct reading {
    struct sink_conn *conn;
    const struct cascade_plan *plan;
    const struct seed *seed; /* that of the last row */
    const struct seed *last;
    int64_t outcome; /* -1 while all is well */
};

static bool read_row(void *context, const PGresult *rows, int row, struct error *err)
{
    struct reading *reading = context;
    if (reading->outcome >= 0)
        return true;
    if (!PQgetisnull(rows, row, 0)) {
        reading->outcome = pg_get_int(rows, row, 0);
        return true;
    }
    int64_t at = pg_get_int(rows, row, 1);
    const struct plan_table *table = &reading->plan->tables[at];
    while (reading->seed < reading->last && reading->seed->stamp.version < pg_get_int(rows, row, 2))
        reading->seed++;
    bool named = false;
    if (!witness_tell(reading->conn, table->id, table->layout, rows, row, reading->seed->stamp,
                      &named, err))
        return false;
    if (!named)
        reading->outcome = at + 1;
    return true;
}

bool cascade_run(struct sink_conn *conn, const struct cascade_plan *plan, const char *sql,
                 const struct seed *seeds, size_t count, struct error *err)
{
    apply_flush(conn);
    if (!conn_wait(conn, err))
        return false;
    /* A group that must be split is tried again in halves. */
    for (size_t done = 0, size = count; done < count;) {
        size = size < count - done ? size : count - done;
        send_statement(conn, plan, sql, seeds + done, size);
        struct reading reading = {conn, plan, seeds + done, seeds + done + size - 1, -1};
        if (!conn_stream_rows(conn, read_row, &reading, err))
            return blame(conn, err);
        int64_t outcome = reading.outcome;
        if (outcome > CASCADE_SPLIT) {
            const struct plan_table *table = &plan->tables[outcome - 1];
            error_set(err, ERROR_STALE, "only the source knows what a cascade did to %s",
                      table->relation);
            err->table_id = table->id;
            return false;
        }
        done += outcome == CASCADE_SPLIT ? 0 : size;
        size = outcome == CASCADE_SPLIT ? (size + 1) / 2 : 2 * size;
    }
    return true;
}
