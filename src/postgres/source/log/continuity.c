#include "postgres/source/log/continuity.h"

#include "postgres/connect.h"
#include "postgres/source/log/replication.h"

bool pgs_own_slot(struct source_conn *conn, struct pgs_slot *out, struct error *err)
{
    const char *name = conn->source->names.slot;
    if (!pgs_slot_look(conn->pg, name, out, err))
        return false;
    if (!out->exists || out->fits)
        return true;
    error_set(err, ERROR_SETUP, "the source's slot %s is not one for this database and pgoutput",
              name);
    return error_hint(err, "A slot's name holds for the whole server. Give this stream another "
                           "name, or drop that slot if nothing uses it.");
}

/* libpq takes the first host that calls itself a primary, and a deposed one that is back does. */
static bool refuse_earlier_timeline(const struct source_conn *conn, uint32_t timeline,
                                    struct error *err)
{
    bool has_others = pg_has_several_hosts(conn->source->pg.url);
    error_set(err, has_others ? ERROR_RETRY : ERROR_GAP,
              "the source is on timeline %u, and the stream has read timeline %u", conn->timeline,
              timeline);
    return has_others &&
           error_hint(err, "A former primary is back. Stop it, or leave in source.url "
                           "only the host that is to be followed.");
}

static bool check_timeline(struct source_conn *conn, const struct pgs_position *position,
                           struct error *err)
{
    if (conn->timeline == position->timeline)
        return true;
    if (conn->timeline < position->timeline)
        return refuse_earlier_timeline(conn, position->timeline, err);
    uint64_t fork = 0;
    struct pgs_replication *replication = pgs_replication_open(conn, err);
    bool ok = replication && pgs_replication_fork(replication, position->timeline, &fork, err);
    pgs_replication_close(replication);
    if (!ok || fork >= position->lsn)
        return ok;
    if (!fork)
        return error_set(err, ERROR_GAP,
                         "the source's timeline %u does not descend from timeline %u",
                         conn->timeline, position->timeline);
    return error_set(err, ERROR_GAP,
                     "the source left timeline %u at %s, and the stream has read it up to %s",
                     position->timeline, pgs_lsn_text(fork).text, pgs_lsn_text(position->lsn).text);
}

static bool check_end(struct source_conn *conn, const struct pgs_position *position,
                      struct error *err)
{
    pg_send(conn->pg, "SELECT pg_current_wal_flush_lsn()", PG_NO_PARAMS);
    uint64_t end;
    if (!pg_fetch_int(conn->pg, (int64_t *)&end, err))
        return false;
    return end >= position->lsn ||
           error_set(err, ERROR_GAP,
                     "the source's WAL ends at %s, and the stream has read up to %s",
                     pgs_lsn_text(end).text, pgs_lsn_text(position->lsn).text);
}

static bool check_slot(const char *name, const struct pgs_slot *slot, uint64_t lsn,
                       struct error *err)
{
    if (!slot->exists)
        return error_set(err, ERROR_GAP, "the source's slot %s is missing", name);
    if (slot->lost)
        return error_set(err, ERROR_GAP,
                         "the source's slot %s is lost: the server has given up "
                         "the WAL or the rows that it needs",
                         name);
    if (!slot->confirmed_lsn || slot->confirmed_lsn > lsn)
        return error_set(err, ERROR_GAP,
                         "the source's slot %s is ahead of the stream's position %s: it was made "
                         "again or read by another, or the stream's state was restored",
                         name, pgs_lsn_text(lsn).text);
    return true;
}

bool pgs_slot_continues(struct source_conn *conn, const struct pgs_slot *slot,
                        const struct pgs_position *position, struct error *err)
{
    if (conn->system != position->system)
        return error_set(err, ERROR_GAP,
                         "the source is another cluster: its system identifier is %ju, not %ju, "
                         "and slot %s stays on the former one until it is dropped there",
                         (uintmax_t)conn->system, (uintmax_t)position->system,
                         conn->source->names.slot);
    return check_timeline(conn, position, err) && check_end(conn, position, err) &&
           check_slot(conn->source->names.slot, slot, position->lsn, err);
}

bool pgs_continues(struct source_conn *conn, const char *text, struct error *err)
{
    struct pgs_position position;
    struct pgs_slot slot;
    if (!pgs_position_parse(text, &position, err) || !pgs_require_primary(conn, err) ||
        !pgs_own_slot(conn, &slot, err))
        return false;
    /* A running agent may have moved both on since the caller read the position. */
    if (slot.agent_active && slot.confirmed_lsn)
        slot.confirmed_lsn = position.lsn;
    return !position.lsn || pgs_slot_continues(conn, &slot, &position, err);
}
