/* The WAL grows even while nobody writes, so with no agent running, a checkpoint never covers the
 * source's position. A look into the slot, which does not move it, tells whether that matters. */
#include "postgres/source/copy/verify.h"
#include "postgres/source/copy/writers.h"

enum {
    MAX_MESSAGES = 1000000,
};

/* The slot may be behind the checkpoint. A transaction's last message has the LSN of its end. */
static const char PEEK_SQL[] =
    "SELECT coalesce(sum(messages) < $5 AND NOT bool_or(changes AND ending > $3::text::pg_lsn),"
    "  true) FROM (SELECT count(*) AS messages, max(lsn) AS ending,"
    "  bool_or(chr(get_byte(data, 0)) IN ('I', 'U', 'D', 'T')) AS changes"
    " FROM pg_logical_slot_peek_binary_changes($1::text::name, $4::text::pg_lsn, $5::int,"
    "  'proto_version', '1', 'publication_names', $2) GROUP BY xid::text) AS transactions";

/* Only flushed WAL is decoded. */
bool pgs_quiet(struct source_conn *conn, const char *from, const char *to, bool *out,
               struct error *err)
{
    const struct pgs_names *names = &conn->source->names;
    struct pgs_position start;
    struct pgs_position end;
    *out = false;
    if (!pgs_position_parse(from, &start, err) || !pgs_position_parse(to, &end, err) ||
        !pgs_writers_await_flush(conn, end.lsn, err))
        return false;
    pg_send(conn->pg, "BEGIN", PG_NO_PARAMS);
    pg_send(conn->pg, "SET LOCAL statement_timeout = '20s'", PG_NO_PARAMS);
    pg_send(conn->pg, PEEK_SQL,
            PG_PARAMS(pg_text(names->slot), pg_text(names->publication),
                      pg_text(pgs_lsn_text(start.lsn).text), pg_text(pgs_lsn_text(end.lsn).text),
                      pg_int(MAX_MESSAGES)));
    bool in_use = !pg_fetch_bool(conn->pg, out, err) && pg_failed_with(conn->pg, "55006");
    /* Any other refusal, such as the time-out's, leaves the answer at "not known". */
    return pg_rollback(conn->pg, err) &&
           (!in_use || error_set(err, ERROR_BUSY, "slot %s is in use", names->slot));
}
