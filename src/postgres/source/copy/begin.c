/* Fixing a copy's definition and start.
 *
 * The start must cover only transactions that every later read sees. The slot's snapshot comes with
 * such a position. Otherwise the end of the WAL serves, but a commit is there before readers see
 * it, so the table's open writers must have ended: before the position is read, under a lock, or
 * after it. That also takes in what they wrote before the table was published.
 *
 * A copy in one view reads in the one that is opened here, and its start must also cover all that
 * this shows. Without a lock no position does both, so the view's cut goes with it. */
#include <stdlib.h>

#include "base/fault.h"
#include "base/mem.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/copy/copier.h"
#include "postgres/source/copy/copy.h"
#include "postgres/source/copy/scan.h"
#include "postgres/source/copy/writers.h"
#include "postgres/source/log/log.h"

struct beginning {
    struct source_conn *conn;
    struct source_log *log;
    uint64_t epoch;
    const struct pgs_table *table;
    bool one_view;
    bool started; /* the log follows the table, and a view is open */
    struct pgs_position start;
    char *cut;               /* of both, or NULL */
    struct pgs_position end; /* covers all that the view shows */
};

/* Whether the view's catalog has the table exactly as the log is to know it. */
static bool compare(const struct beginning *begin, bool *same, struct error *err)
{
    struct source_conn *conn = begin->conn;
    struct pgs_table *seen =
        pgs_catalog_table_by_oid(conn->pg, conn->source->names.publication, begin->table->oid, err);
    *same = seen && schema_equal(seen->schema, begin->table->schema);
    bool ok = seen || err->kind == ERROR_MISSING;
    pgs_table_free(seen);
    return ok;
}

static bool check_definition(const struct beginning *begin, struct error *err)
{
    bool same = false;
    return compare(begin, &same, err) &&
           (same || error_set(err, ERROR_STALE, "the table was altered as its copy began"));
}

static bool admit_exported(struct beginning *begin)
{
    const struct pgs_table *table = begin->table;
    struct buffer oids = {0};
    for (size_t i = 0; i < table->leaf_count; i++)
        buffer_add(&oids, &table->leaves[i].oid, sizeof(uint32_t));
    begin->end = begin->start = begin->conn->copier->snapshot.position;
    begin->started = pgs_log_admit_exported(begin->log, table->schema, begin->epoch, &begin->start,
                                            (const void *)oids.bytes, table->leaf_count);
    buffer_free(&oids);
    return begin->started;
}

/* It is no failure if the snapshot does not serve. */
static bool try_exported(struct beginning *begin, struct error *err)
{
    struct pgs_copier *copier = begin->conn->copier;
    bool opened = false;
    bool same = false;
    if (!pgs_copier_borrow(copier))
        return true;
    if (!pgs_view_open_past(begin->conn, begin->table, copier->snapshot.name, &opened, err) ||
        (opened && !compare(begin, &same, err)))
        return false;
    if (same && admit_exported(begin))
        return true;
    pgs_copier_give_back(copier);
    return !opened || pg_rollback(begin->conn->pg, err);
}

static bool explain_refusal(const struct beginning *begin, struct error *err)
{
    struct buffer name = {0};
    pgs_add_table_name(&name, begin->table->schema->name);
    error_set(err, ERROR_TABLE, "this role may not lock the table against writers");
    error_hint(err,
               "Set snapshot.lock = \"auto\", or run at the source: GRANT %s ON %s TO the role of "
               "source.url.",
               begin->conn->version >= 170000 ? "MAINTAIN" : "UPDATE", buffer_text(&name));
    err->denied = true;
    buffer_free(&name);
    return false;
}

/* It is no failure if the lock is refused, unless it is `required`. */
static bool try_locked(struct beginning *begin, bool required, struct error *err)
{
    struct source_conn *conn = begin->conn;
    if (!pgs_writers_await_lull(conn, begin->table->oid, err))
        return false;
    if (!pgs_view_open_exact(conn, begin->table, &begin->start, err)) {
        if (err->kind != ERROR_TABLE || !err->denied)
            return false;
        return required ? explain_refusal(begin, err) : pg_rollback(conn->pg, err);
    }
    begin->started =
        pgs_log_admit(begin->log, begin->table->schema, begin->epoch, &begin->start, err) &&
        fault_pass(FAULT_SOURCE_LOCKED, err) && pgs_view_admit_writers(conn, err) &&
        check_definition(begin, err);
    begin->end = begin->start;
    return begin->started;
}

/* It is no failure if the log could not be held for long enough. An old writer is outwaited before
 * it is. */
static bool try_cut(struct beginning *begin, struct error *err)
{
    struct source_conn *conn = begin->conn;
    const struct pgs_table *table = begin->table;
    if (!pgs_writers_outwait(conn, table->oid, err))
        return false;
    struct pgs_position held = pgs_log_hold(begin->log);
    if (pgs_writers_outwait(conn, table->oid, err) &&
        pgs_view_open(conn, table, &begin->start, err))
        begin->cut = pgs_view_cut(conn, err);
    begin->started = begin->cut && pgs_log_admit_cut(begin->log, table->schema, begin->epoch,
                                                     &begin->start, begin->cut, &held);
    pgs_log_release(begin->log);
    begin->end = begin->start;
    if (!begin->cut || begin->started)
        return begin->started && check_definition(begin, err);
    mem_replace(&begin->cut, NULL);
    return pg_rollback(conn->pg, err);
}

static bool start_unlocked(struct beginning *begin, struct error *err)
{
    struct source_conn *conn = begin->conn;
    bool ok = pgs_head(conn, &begin->start, err) &&
              pgs_log_admit(begin->log, begin->table->schema, begin->epoch, &begin->start, err) &&
              pgs_writers_outwait(conn, begin->table->oid, err) &&
              pgs_view_open(conn, begin->table, &begin->end, err) && check_definition(begin, err);
    /* The view has shown that there was no DDL. Waiting for the log to see so too would make a
     * change that follows the view look as if the view might hold it. */
    begin->end.checked = 0;
    return ok;
}

static bool fix_start(struct beginning *begin, struct error *err)
{
    enum lock_mode mode = begin->conn->source->options->lock;
    bool wants_lock = mode == LOCK_AUTO ? begin->one_view : mode != LOCK_NONE;
    return try_exported(begin, err) &&
           (begin->started || !wants_lock || try_locked(begin, mode != LOCK_AUTO, err)) &&
           (begin->started || !begin->one_view || try_cut(begin, err)) &&
           (begin->started || start_unlocked(begin, err));
}

static char *text_of(const struct pgs_position *position, const char *cut)
{
    return mem_printf("%s%s%s", pgs_position_text(position).text, cut ? "~" : "", cut ? cut : "");
}

/* A request for the lock that publishing may need would hold up new writers behind an old one. */
static struct pgs_table *publish(struct source_conn *conn, struct table_name name,
                                 struct error *err)
{
    if (!pgs_catalog_stands_alone(conn->pg, &conn->source->options->filter, name, err))
        return NULL;
    const char *publication = conn->source->names.publication;
    bool locks = pgs_publication_needs_lock(conn->version);
    struct pgs_table *table = locks ? pgs_catalog_table(conn->pg, publication, name, err) : NULL;
    bool ok =
        !locks || (table && (table->published || pgs_writers_await_lull(conn, table->oid, err)));
    pgs_table_free(table);
    return ok ? pgs_publication_add(conn->pg, publication, conn->source->options->stream, name,
                                    locks, err)
              : NULL;
}

bool pgs_copy_begin(struct source_conn *conn, struct source_log *log, struct table_name name,
                    uint64_t epoch, struct copy *out, struct error *err)
{
    struct pgs_copier *copier = pgs_copier_of(conn);
    struct pgs_table *table = pgs_require_primary(conn, err) ? publish(conn, name, err) : NULL;
    if (!table)
        return false;
    pgs_copier_keep(copier, pgs_scan_new(table));
    struct beginning begin = {.conn = conn,
                              .log = log,
                              .epoch = epoch,
                              .table = table,
                              .one_view = out->one_view || !table->schema->key_count};
    bool ok = pgs_log_propose(log, table->schema, epoch, err) && fix_start(&begin, err) &&
              pgs_scan_survey(copier->scan, conn, err);
    copier->in_view = ok && begin.one_view;
    copier->seen = begin.end;
    if (!copier->in_view) {
        ok = pgs_view_close(conn, ok, err) && pgs_writers_await_flush(conn, begin.start.lsn, err);
        pgs_copier_give_back(copier);
    }
    if (ok)
        *out = (struct copy){
            .schema = schema_hold(table->schema),
            .start = text_of(&begin.start, begin.cut),
            .end = copier->in_view ? text_of(&begin.end, begin.cut) : NULL,
            .expected_rows = copier->scan->rows,
            .one_view = copier->in_view,
        };
    free(begin.cut);
    return ok;
}
