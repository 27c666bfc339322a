#include "local/local.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "local/control.h"
#include "local/copy.h"
#include "local/erasure.h"
#include "local/files.h"
#include "local/observe.h"
#include "local/slot.h"
#include "local/stream.h"

static void local_free(struct sink *sink)
{
    struct local *local = (struct local *)sink;
    free(local->path);
    free(local->lock_path);
    free(local);
}

static void local_check(struct sink *sink, struct stop *stop, struct report *report)
{
    struct error err;
    struct sink_conn *conn = db_new(sink, stop, &err);
    bool exists = files_find(conn);
    if (db_end(conn, &err))
        report_add(report, "state", FINDING_PASS,
                   arena_printf(&report->arena, "The stream's position %s kept in %s.",
                                exists ? "is" : "will be", conn->local->path),
                   NULL);
    else
        report_add(report, "state", FINDING_FAIL,
                   arena_printf(&report->arena, "%s.%s%s", err.message, *err.detail ? " " : "",
                                err.detail),
                   *err.hint ? err.hint : "Correct journal.dir.")
            ->transient = err.kind == ERROR_RETRY;
    db_free(conn);
}

/* The calls that concern rows have nothing to do, as only the journal keeps those. */

static bool lacks_no_rights(struct sink_conn *conn, uint32_t table_id, char **remedy,
                            struct error *err)
{
    (void)conn, (void)table_id, (void)err;
    *remedy = NULL;
    return true;
}

static bool pass_change(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                        struct stamp stamp, struct error *err)
{
    (void)conn, (void)table_id, (void)record, (void)stamp, (void)err;
    return true;
}

static bool pass_cascade(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                         const uint32_t *reach, size_t reach_count, struct stamp stamp,
                         struct error *err)
{
    (void)reach, (void)reach_count;
    return pass_change(conn, table_id, record, stamp, err);
}

static bool pass_settling(struct sink_conn *conn, const struct table *table, bool merged,
                          struct error *err)
{
    (void)conn, (void)table, (void)merged, (void)err;
    return true;
}

static bool pass_expiry(struct sink_conn *conn, const struct checkpoint *checkpoint, bool all,
                        struct error *err)
{
    (void)conn, (void)checkpoint, (void)all, (void)err;
    return true;
}

static bool pass_row(struct sink_conn *conn, const struct value *row, struct error *err)
{
    (void)conn, (void)row, (void)err;
    return true;
}

static const struct sink_ops OPS = {
    .free = local_free,
    .check = local_check,
    .connect = db_new,
    .close = db_free,
    .inspect = local_inspect,
    .request = local_request,
    .elect = local_elect,
    .take_requests = local_take_requests,
    .missing_rights = lacks_no_rights,
    .apply = pass_change,
    .cascade = pass_cascade,
    .park = local_park,
    .unpark = local_unpark,
    .resume = local_resume,
    .publish = local_publish,
    .settle = pass_settling,
    .expire = pass_expiry,
    .sweep = local_sweep,
    .commit = local_commit,
    .commit_ahead = local_commit,
    .rollback = local_rollback,
    .load_open = local_load_open,
    .load_begin = local_load_begin,
    .load_row = pass_row,
    .load_end = local_load_end,
    .load_finish = local_load_finish,
    .report = &local_report_ops,
    .control = &local_control_ops,
    .slot = &local_slot_ops,
    .erasure = &local_erasure_ops,
};

/* SQLite would take a relative path that starts with "file:" for a URI. */
static char *state_path(const char *dir)
{
    return mem_printf("%s%s/" STATE_FILE, dir[0] == '/' || dir[0] == '.' ? "" : "./", dir);
}

struct sink *local_new(const struct sink_options *options, const char *dir)
{
    struct local *local = mem_new(1, sizeof *local);
    *local =
        (struct local){.sink.ops = &OPS, .options = options, .dir = dir, .path = state_path(dir)};
    local->lock_path = mem_printf("%s.lock", local->path);
    return &local->sink;
}

bool local_has_state(const char *dir)
{
    char *path = state_path(dir);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}
