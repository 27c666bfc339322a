#include "warehouse/alter.h"

#include "warehouse/apply.h"
#include "warehouse/claim.h"

bool alter_apply(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                 struct error *err)
{
    struct claim claim;
    conn_begin(conn);
    apply_flush(conn);
    if (!claim_read(conn, table_id, &conn->scratch, &claim, err))
        return false;
    bool ok = claim.published && record->kind == RECORD_TRUNCATE;
    layout_free(claim.published);
    if (!ok) {
        error_set(err, ERROR_STALE, "%s cannot be altered in place", claim.relation);
        err->table_id = table_id;
        return false;
    }
    conn_note_written(conn, table_id);
    pg_send_for(conn->pg, table_id, arena_printf(&conn->scratch, "DELETE FROM %s", claim.relation),
                PG_NO_PARAMS);
    return conn_wait(conn, err);
}
