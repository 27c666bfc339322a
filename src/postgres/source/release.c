/* A slot has nothing but its name to say whose it is, and a stream of the same name may keep its
 * state in another warehouse. Such a one shows by its agent, or else by having moved the slot on.
 * It also needs the publication, so a slot without one serves no stream. */
#include "postgres/source/release.h"

#include <inttypes.h>

#include "postgres/source/catalog/publication.h"
#include "postgres/source/slot.h"

enum {
    /* The sender of an agent that has just ended lets go in a moment. */
    READER_LOOKS = 20,
    LOOK_EVERY_MS = 100,
};

static struct slot_state state_of(const struct pgs_slot *slot)
{
    return (struct slot_state){
        .condition = !slot->exists ? SLOT_MISSING
                     : slot->lost  ? SLOT_LOST
                                   : SLOT_KEPT,
        .retained_bytes = slot->retained_bytes > 0 ? slot->retained_bytes : 0,
        .safe_bytes = slot->unreserved ? 0 : slot->safe_bytes,
    };
}

bool pgs_retention(struct source_conn *conn, const char *position, struct retention *out,
                   struct error *err)
{
    *out = (struct retention){
        .left_ms = UNKNOWN, .backlog_bytes = UNKNOWN, .setting = "max_slot_wal_keep_size"};
    struct pgs_position from;
    struct pgs_slot slot;
    if (!pgs_position_parse(position, &from, err))
        return false;
    if (from.system != conn->system || conn->standby)
        return true;
    if (!pgs_slot_look(conn->pg, conn->source->names.slot, &slot, err))
        return false;
    out->slot = state_of(&slot);
    pg_send(conn->pg, "SELECT greatest(0, pg_current_wal_lsn() - $1::text::pg_lsn)::int8",
            PG_PARAMS(pg_text(pgs_lsn_text(from.lsn).text)));
    int64_t backlog_bytes;
    if (!pg_fetch_int(conn->pg, &backlog_bytes, err))
        return false;
    out->backlog_bytes = backlog_bytes;
    return true;
}

static const char *slot_name(struct arena *arena, const char *stream)
{
    return arena_strdup(arena, pgs_names_of(stream).slot);
}

/* Each does nothing if there is nothing to do. An administrator's publication stays, and so does
 * one whose slot the first statement could not drop: a new stream may be reading it by then. */
static const char *drop_sql(struct arena *arena, const char *stream)
{
    struct pgs_names names = pgs_names_of(stream);
    return arena_printf(
        arena,
        "SELECT pg_drop_replication_slot('%s') FROM pg_replication_slots WHERE slot_name = '%s';\n"
        "DO $$BEGIN IF (SELECT obj_description(oid, 'pg_publication') FROM pg_publication"
        " WHERE pubname = '%s') = '" PGS_COMMENT_PREFIX "%s' AND NOT EXISTS (SELECT FROM"
        " pg_replication_slots WHERE slot_name = '%s') THEN DROP PUBLICATION %s; END IF; END$$;",
        names.slot, names.slot, names.publication, stream, names.slot, names.publication);
}

static bool same_server(const char *position, const char *other)
{
    struct pgs_position a;
    struct pgs_position b;
    struct error err;
    return pgs_position_parse(position, &a, &err) && pgs_position_parse(other, &b, &err) &&
           a.system == b.system;
}

/* What the source has under a stream's names. */
struct holding {
    struct pgs_names names;
    struct pgs_slot slot;
    struct pgs_publication publication;
};

static bool look(struct source_conn *conn, const char *stream, bool patiently, struct holding *out,
                 struct error *err)
{
    out->names = pgs_names_of(stream);
    for (unsigned looks = 1; pgs_slot_look(conn->pg, out->names.slot, &out->slot, err); looks++)
        if (!patiently || !out->slot.active_pid || looks == READER_LOOKS ||
            !stop_sleep(conn->stop, LOOK_EVERY_MS))
            return pgs_publication_look(conn->pg, out->names.publication, stream, &out->publication,
                                        err);
    return false;
}

static bool is_ours(const struct slot_claim *claim, uint64_t lsn, const struct holding *holding,
                    struct slot_state *out, struct error *err)
{
    const struct pgs_slot *slot = &holding->slot;
    const char *name = holding->names.slot;
    if (*holding->publication.other_stream) {
        out->owner = SLOT_OTHERS;
        return error_set(err, ERROR_SETUP, "slot %s belongs to stream \"%s\"", name,
                         holding->publication.other_stream);
    }
    if (slot->exists && !slot->fits) {
        out->owner = claim->position ? SLOT_IN_USE : SLOT_OTHERS;
        error_set(err, ERROR_SETUP, "slot %s is not one of tailrace's in this database", name);
        return *slot->database &&
               error_hint(err,
                          "It is in database \"%s\". If the stream read that one, name it in "
                          "source.url.",
                          slot->database);
    }
    if (slot->agent_active) {
        out->owner = SLOT_IN_USE;
        error_set(err, ERROR_BUSY, "an agent is reading slot %s", name);
        return error_detail(err, "A stream of the same name may run into another warehouse.");
    }
    if (claim->unmoved && lsn && !slot->active_pid && holding->publication.oid &&
        slot->confirmed_lsn > lsn) {
        out->owner = SLOT_IN_USE;
        error_set(err, ERROR_SETUP, "slot %s has been read or made anew since", name);
        return error_detail(err, "A stream of the same name may run into another warehouse.");
    }
    return true;
}

static bool is_unread(const struct holding *holding, struct error *err)
{
    if (!holding->slot.active_pid)
        return true;
    error_set(err, ERROR_BUSY, "slot %s is active for process %" PRId64 " at the source",
              holding->names.slot, holding->slot.active_pid);
    return error_hint(err, "It is no tailrace agent. Find it in pg_stat_activity, and stop it.");
}

static bool is_its_server(const struct source_conn *conn, const struct slot_claim *claim,
                          struct pgs_position *from, struct slot_state *out, struct error *err)
{
    if (claim->position &&
        (!pgs_position_parse(claim->position, from, err) || from->system != conn->system)) {
        out->owner = SLOT_ELSEWHERE;
        error_set(err, ERROR_SETUP, "source.url names another server than the stream read");
        return error_hint(err, "Give the stream's own with --source.");
    }
    return pgs_require_primary(conn, err);
}

/* The publication goes even if the slot cannot: it costs the source's writers something too. */
static bool act(struct source_conn *conn, const struct slot_claim *claim, enum slot_action action,
                struct slot_state *out, struct error *err)
{
    struct pgs_position from = {0};
    struct holding holding;
    bool drops = action == SLOT_DROP || action == SLOT_DROP_ALL;
    *out = (struct slot_state){0};
    if (!is_its_server(conn, claim, &from, out, err) ||
        !look(conn, claim->stream, drops, &holding, err))
        return false;
    *out = state_of(&holding.slot);
    out->serves_a_stream = holding.slot.exists && holding.publication.oid;
    if (!is_ours(claim, from.lsn, &holding, out, err))
        return false;
    bool ok = is_unread(&holding, err);
    /* A table that cannot be taken out now must not keep the slot from its limits. */
    if (ok && action == SLOT_TEND)
        return pgs_publication_prune(conn->pg, holding.names.publication, claim->stream, NULL,
                                     err) ||
               err->kind != ERROR_RETRY;
    if (ok && drops && holding.slot.exists && !pgs_slot_drop(conn->pg, holding.names.slot, err))
        return error_context(err, "cannot drop slot %s", holding.names.slot);
    if (action == SLOT_DROP_ALL &&
        !pgs_publication_drop(conn->pg, holding.names.publication, claim->stream, err))
        return error_context(err, "cannot drop publication %s", holding.names.publication);
    return ok;
}

const struct source_slot_ops pgs_slot_ops = {
    .name = slot_name,
    .drop_sql = drop_sql,
    .same_server = same_server,
    .act = act,
};
