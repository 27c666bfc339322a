#include "warehouse/trail.h"

#include <stdlib.h>

#include "base/identity.h"
#include "base/utf8.h"

#define INSERT_SQL                                                                        \
    "INSERT INTO _tailrace.audit (stream, event, source_db, source_table, detail,"        \
    " os_user, host) SELECT $1::text, $2::text, $3::text, $4::text, $5::text, $6::text, " \
    "$7::text"

static const char INSERT_NEWS_SQL[] =
    INSERT_SQL " WHERE (SELECT (event, detail) IS DISTINCT FROM ($2, $5) FROM _tailrace.audit"
               "  WHERE stream = $1 AND coalesce(source_db, '') = coalesce($3, '')"
               "  AND coalesce(source_table, '') = coalesce($4, '')"
               "  ORDER BY id DESC LIMIT 1) IS NOT FALSE";

/* No event is both an agent's and a command's, so neither waits for the other's deletions. */
static void trim(struct sink_conn *conn, const char *stream, const char *event)
{
    pg_send(conn->pg,
            "DELETE FROM _tailrace.audit WHERE stream = $1 AND event = $2 AND id <="
            " (SELECT id FROM _tailrace.audit WHERE stream = $1 AND event = $2"
            "  ORDER BY id DESC OFFSET $3 LIMIT 1)",
            PG_PARAMS(pg_text(stream), pg_text(event), pg_int(TRAIL_KEPT_ENTRIES)));
}

void trail_record_for(struct sink_conn *conn, const char *stream, const struct trail_entry *entry)
{
    const struct identity *who = identity_get();
    const char *event = trail_event_name(entry->event);
    char *detail = utf8_mend(entry->detail);
    conn_begin(conn);
    pg_send(conn->pg, entry->unless_repeated ? INSERT_NEWS_SQL : INSERT_SQL,
            PG_PARAMS(pg_text(stream), pg_text(event), pg_text(entry->table.db),
                      pg_text(entry->table.table), pg_text(detail), pg_text(who->user),
                      pg_text(who->host)));
    free(detail);
    if (conn->recorded[entry->event]++ % TRAIL_TRIM_EVERY == 0)
        trim(conn, stream, event);
}

void trail_record(struct sink_conn *conn, const struct trail_entry *entry)
{
    trail_record_for(conn, conn->options->stream, entry);
}
