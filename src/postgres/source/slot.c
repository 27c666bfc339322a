#include "postgres/source/slot.h"

#include <stdio.h>

#define OBJECT_IN_USE "55006"
#define UNDEFINED_OBJECT "42704"

/* `conflicting` and `invalidation_reason` came with versions 16 and 17. */
static const char LOOK_SQL[] =
    "SELECT coalesce(database = current_database() AND plugin = 'pgoutput', false),"
    " coalesce(database::text, ''),"
    " coalesce(wal_status = 'lost' OR to_jsonb(s) ->> 'conflicting' = 'true'"
    "  OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL, false),"
    " coalesce(wal_status = 'unreserved', false), active_pid,"
    " EXISTS (SELECT FROM pg_stat_activity WHERE pid = active_pid"
    "  AND (application_name LIKE 'tailrace%' OR"
    "   application_name = current_setting('application_name'))),"
    " (confirmed_flush_lsn - '0/0')::int8,"
    " coalesce(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
    "  ELSE pg_current_wal_insert_lsn() END - restart_lsn, -1)::int8,"
    " CASE WHEN safe_wal_size < 0 THEN 0 ELSE coalesce(safe_wal_size, -1) END"
    " FROM pg_replication_slots AS s WHERE slot_name = $1::text";

bool pgs_slot_look(struct pg *pg, const char *name, struct pgs_slot *out, struct error *err)
{
    *out = (struct pgs_slot){.retained_bytes = -1, .safe_bytes = -1};
    pg_send(pg, LOOK_SQL, PG_PARAMS(pg_text(name)));
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return false;
    if (PQntuples(rows)) {
        *out = (struct pgs_slot){
            .exists = true,
            .fits = pg_get_int(rows, 0, 0),
            .lost = pg_get_int(rows, 0, 2),
            .unreserved = pg_get_int(rows, 0, 3),
            .active_pid = pg_get_int(rows, 0, 4),
            .agent_active = pg_get_int(rows, 0, 5),
            .confirmed_lsn = (uint64_t)pg_get_int(rows, 0, 6),
            .retained_bytes = pg_get_int(rows, 0, 7),
            .safe_bytes = pg_get_int(rows, 0, 8),
        };
        (void)snprintf(out->database, sizeof out->database, "%s", pg_get_text(rows, 0, 1));
    }
    PQclear(rows);
    return true;
}

bool pgs_slot_drop(struct pg *pg, const char *name, struct error *err)
{
    pg_send(pg, "SELECT pg_drop_replication_slot($1::text::name)", PG_PARAMS(pg_text(name)));
    if (pg_wait(pg, err) || pg_failed_with(pg, UNDEFINED_OBJECT))
        return true;
    if (pg_failed_with(pg, OBJECT_IN_USE))
        err->kind = ERROR_BUSY;
    return false;
}
