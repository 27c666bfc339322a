/* The source's side of `verify`. Values pass as the server prints them. */
#include "postgres/source/copy/verify.h"

#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/catalog/catalog.h"
#include "postgres/source/copy/scan.h"
#include "postgres/source/copy/writers.h"

struct source_audit {
    struct source_conn *conn;
    struct pgs_scan *scan;
};

static bool open_view(struct source_audit *audit, struct error *err)
{
    return pgs_view_open(audit->conn, audit->scan->table, NULL, err);
}

static void audit_close(struct source_audit *audit)
{
    if (audit)
        pgs_scan_free(audit->scan);
    free(audit);
}

static struct source_audit *audit_open(struct source_conn *conn, struct table_name name,
                                       struct audited_table *out, struct error *err)
{
    struct pgs_table *table =
        pgs_catalog_table(conn->pg, conn->source->names.publication, name, err);
    if (!table)
        return NULL;
    struct source_audit *audit = mem_new(1, sizeof *audit);
    struct pgs_scan *scan = pgs_scan_new(table);
    *audit = (struct source_audit){conn, scan};
    bool ok =
        pgs_table_readable(table, err) && open_view(audit, err) && pgs_scan_survey(scan, conn, err);
    if (!pgs_view_close(conn, ok, err)) {
        audit_close(audit);
        return NULL;
    }
    *out = (struct audited_table){.schema = table->schema,
                                  .rows = scan->rows,
                                  .row_bytes = scan->row_bytes,
                                  .can_split = scan->order.part_count > 0};
    return audit;
}

/* DDL that changes rows but no column has the stream copy the table, which `verify` notices. */
static bool audit_unchanged(struct source_audit *audit, struct error *err)
{
    return pgs_view_close(audit->conn, open_view(audit, err), err);
}

static bool audit_split(struct source_audit *audit, const char *lower, uint64_t rows, char **upper,
                        struct error *err)
{
    *upper = NULL;
    bool ok =
        open_view(audit, err) && pgs_scan_split(audit->scan, audit->conn, lower, rows, upper, err);
    if (pgs_view_close(audit->conn, ok, err))
        return true;
    mem_replace(upper, NULL);
    return false;
}

/* While a commit waits for a synchronous standby, the log has it and readers do not. Other roles'
 * waits are hidden, so every open writer may be one. */
static bool await_commits(struct source_audit *audit, struct error *err)
{
    struct pg *pg = audit->conn->pg;
    pg_send(pg, "SELECT current_setting('synchronous_standby_names') <> ''", PG_NO_PARAMS);
    bool has_standbys;
    return pg_fetch_bool(pg, &has_standbys, err) &&
           (!has_standbys || pgs_writers_outwait(audit->conn, audit->scan->table->oid, err));
}

static bool run_query(struct source_audit *audit, bool by_index, text_consumer *consume,
                      void *context, struct error *err)
{
    bool ok = open_view(audit, err) &&
              pgs_scan_read(audit->scan, audit->conn, by_index, consume, context, err);
    return pgs_view_close(audit->conn, ok, err);
}

static bool audit_read(struct source_audit *audit, struct key_range range, text_consumer *consume,
                       void *context, struct error *err)
{
    bool whole = !range.lower && !range.upper; /* as in a round of a table that has no key */
    return (!whole || await_commits(audit, err)) &&
           pgs_key_add_range(pgs_scan_select(audit->scan), &audit->scan->order, range, err) &&
           run_query(audit, !whole, consume, context, err);
}

/* The sink may hold a key that is no value at the source, such as an unknown label of an enum. */
static bool audit_read_keys(struct source_audit *audit, const struct key_page *keys,
                            text_consumer *consume, void *context, struct error *err)
{
    struct pgs_scan *scan = audit->scan;
    struct pg *pg = audit->conn->pg;
    if (!keys->count)
        return true;
    if (!await_commits(audit, err))
        return false;
    if (scan->order.part_count) {
        pgs_key_add_lookup(pgs_scan_select(scan), scan->table->schema, &scan->order, keys);
        if (run_query(audit, true, consume, context, err))
            return true;
        if (err->kind != ERROR_TABLE || err->table_id || !pg_in_transaction(pg) ||
            !pg_rollback(pg, err))
            return false;
    }
    pgs_key_add_search(pgs_scan_select(scan), scan->table->schema, keys);
    return run_query(audit, false, consume, context, err);
}

const struct source_audit_ops pgs_audit_ops = {
    .open = audit_open,
    .close = audit_close,
    .unchanged = audit_unchanged,
    .split = audit_split,
    .read = audit_read,
    .read_keys = audit_read_keys,
};
