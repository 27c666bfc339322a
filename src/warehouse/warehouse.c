#include "warehouse/warehouse.h"

#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/apply.h"
#include "warehouse/cascade.h"
#include "warehouse/check.h"
#include "warehouse/control.h"
#include "warehouse/erasure.h"
#include "warehouse/grants.h"
#include "warehouse/history.h"
#include "warehouse/load.h"
#include "warehouse/observe.h"
#include "warehouse/park.h"
#include "warehouse/publish.h"
#include "warehouse/rights.h"
#include "warehouse/shadow.h"
#include "warehouse/slot.h"
#include "warehouse/stream.h"
#include "warehouse/verify.h"
#include "warehouse/witness.h"

struct warehouse {
    struct sink sink;
    struct sink_options options;
    atomic_int_fast64_t writer_pid;
};

static void warehouse_free(struct sink *sink)
{
    free(sink);
}

static struct sink_conn *warehouse_connect(struct sink *sink, struct stop *stop, struct error *err)
{
    const struct sink_options *options = &((struct warehouse *)sink)->options;
    struct pg_options pg_options = {
        .url = options->url, .password = options->password, .timeout_ms = options->timeout_ms};
    struct pg *pg = pg_open(&pg_options, stop, err);
    if (!pg)
        return NULL;
    struct sink_conn *conn = mem_new(1, sizeof *conn);
    conn->options = options;
    conn->writer_pid = &((struct warehouse *)sink)->writer_pid;
    conn->pg = pg;
    return conn;
}

static void warehouse_close(struct sink_conn *conn)
{
    if (!conn)
        return;
    pg_close(conn->pg);
    cascade_discard(conn);
    apply_discard(conn);
    layout_free(conn->load.layout);
    arena_free(&conn->scratch);
    arena_free(&conn->onlooker.arena);
    buffer_free(&conn->bytes);
    buffer_free(&conn->requests);
    buffer_free(&conn->triggered);
    free(conn);
}

static void warehouse_check(struct sink *sink, struct stop *stop, struct report *report)
{
    struct error err;
    struct sink_conn *conn = warehouse_connect(sink, stop, &err);
    if (conn)
        check_warehouse(conn, report);
    else
        check_unreachable(&err, report);
    warehouse_close(conn);
}

static bool warehouse_elect(struct sink_conn *conn, struct checkpoint *out, struct error *err)
{
    if (!stream_elect(conn, out, err))
        return false;
    if (grants_give_all(conn, err))
        return true;
    checkpoint_free(out);
    return false;
}

static bool warehouse_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                            struct error *err)
{
    conn_begin(conn);
    park_sweep(conn, epochs, epoch_count);
    return shadow_sweep(conn, epochs, epoch_count, err);
}

static const struct sink_ops OPS = {
    .free = warehouse_free,
    .check = warehouse_check,
    .connect = warehouse_connect,
    .close = warehouse_close,
    .inspect = stream_inspect,
    .request = control_request,
    .elect = warehouse_elect,
    .take_requests = stream_take_requests,
    .missing_rights = rights_missing,
    .apply = cascade_order,
    .cascade = cascade_add,
    .park = park_store,
    .unpark = park_replay,
    .resume = park_resume,
    .publish = publish_table,
    .settle = history_settle,
    .expire = history_expire,
    .sweep = warehouse_sweep,
    .commit = stream_commit,
    .commit_ahead = stream_commit_ahead,
    .rollback = stream_rollback,
    .load_open = load_open,
    .load_begin = load_begin,
    .load_row = load_row,
    .load_end = load_end,
    .load_finish = load_finish,
    .report = &warehouse_report_ops,
    .audit = &warehouse_audit_ops,
    .control = &warehouse_control_ops,
    .slot = &warehouse_slot_ops,
    .erasure = &warehouse_erasure_ops,
    .witness = &warehouse_witness_ops,
};

struct sink *warehouse_new(const struct sink_options *options)
{
    struct warehouse *warehouse = mem_new(1, sizeof *warehouse);
    *warehouse = (struct warehouse){.sink.ops = &OPS, .options = *options};
    return &warehouse->sink;
}
