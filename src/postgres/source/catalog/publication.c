#include "postgres/source/catalog/publication.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "postgres/source/catalog/publication_private.h"

enum {
    GENERATED_VERSION = 180000, /* from which generated columns can be published */
};

static const char LOOK_SQL[] =
    "SELECT oid::int8, obj_description(oid, 'pg_publication'), pg_has_role(pubowner, 'USAGE'),"
    " pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot"
    " FROM pg_publication WHERE pubname = $1";

bool pgs_publication_look(struct pg *pg, const char *name, const char *stream,
                          struct pgs_publication *out, struct error *err)
{
    *out = (struct pgs_publication){0};
    pg_send(pg, LOOK_SQL, PG_PARAMS(pg_text(name)));
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return false;
    if (PQntuples(rows)) {
        const char *comment = pg_get_text(rows, 0, 1);
        out->oid = (uint32_t)pg_get_int(rows, 0, 0);
        out->owned = pg_get_int(rows, 0, 2);
        out->all_actions = pg_get_int(rows, 0, 3);
        out->via_root = pg_get_int(rows, 0, 4);
        if (comment && text_starts_with(comment, PGS_COMMENT_PREFIX)) {
            const char *named = comment + strlen(PGS_COMMENT_PREFIX);
            out->ours = strcmp(named, stream) == 0;
            if (!out->ours)
                (void)snprintf(out->other_stream, sizeof out->other_stream, "%s", named);
        }
    }
    PQclear(rows);
    return true;
}

bool pgs_publication_usable(const struct pgs_publication *publication, const char *name,
                            struct error *err)
{
    if (*publication->other_stream) {
        error_set(err, ERROR_SETUP, "publication %s belongs to stream \"%s\"", name,
                  publication->other_stream);
        error_detail(err, "The two streams' names fold to the same slot and publication.");
        return error_hint(err, "Give this stream another name, or run `tailrace drop-stream` for "
                               "that one.");
    }
    if (publication->oid && (!publication->all_actions || publication->via_root)) {
        error_set(err, ERROR_SETUP, "publication %s leaves changes out", name);
        error_detail(err,
                     publication->all_actions
                         ? "With publish_via_partition_root, a partition's TRUNCATE is not sent."
                         : "It must publish inserts, updates, deletes and truncates.");
        return error_hint(err, "Run at the source: " PGS_PUBLISH_ALL_SQL, name);
    }
    return true;
}

const char *pgs_publication_obstacle(const struct pgs_publication *publication)
{
    return !publication->ours ? "tailrace did not make the publication, and so leaves it as it is."
           : !publication->owned ? "The role does not own the publication."
                                 : "Only a table's owner may publish it.";
}

/* The commit must not wait for a synchronous standby, which may be this very stream. */
void pgs_publication_begin(struct pg *pg, int64_t lock_wait_ms)
{
    pg_send(pg, "BEGIN", PG_NO_PARAMS);
    pg_send(pg,
            "SELECT set_config('lock_timeout', $1::text, true),"
            " set_config('synchronous_commit', 'local', true)",
            PG_PARAMS(pg_int(lock_wait_ms)));
}

bool pgs_publication_end(struct pg *pg, bool ok, struct error *err)
{
    if (ok) {
        pg_send(pg, "COMMIT", PG_NO_PARAMS);
        if (pg_wait(pg, err))
            return true;
    }
    struct error lost;
    if (!pg_rollback(pg, &lost))
        *err = lost;
    return false;
}

/* The names of publications and streams hold nothing that would need quoting. */
struct pgs_creation pgs_publication_create_sql(struct arena *arena, const char *name,
                                               const char *stream, int version)
{
    return (struct pgs_creation){
        arena_printf(arena, "CREATE PUBLICATION %s%s", name,
                     version >= GENERATED_VERSION ? " WITH (publish_generated_columns = stored)"
                                                  : ""),
        arena_printf(arena, "COMMENT ON PUBLICATION %s IS '" PGS_COMMENT_PREFIX "%s'", name,
                     stream)};
}

static bool create(struct pg *pg, const char *name, const char *stream, struct error *err)
{
    pg_send(pg, "SELECT current_setting('server_version_num')::int", PG_NO_PARAMS);
    int64_t version;
    if (!pg_fetch_int(pg, &version, err))
        return false;
    struct arena arena = {0};
    struct pgs_creation sql = pgs_publication_create_sql(&arena, name, stream, (int)version);
    pgs_publication_begin(pg, PGS_LOCK_WAIT_MS);
    pg_send(pg, sql.create, PG_NO_PARAMS);
    pg_send(pg, sql.comment, PG_NO_PARAMS);
    arena_free(&arena);
    if (pg_wait(pg, err))
        return pgs_publication_end(pg, true, err);
    if (pg_failed_with(pg, "42710") || pg_failed_with(pg, "23505"))
        err->kind = ERROR_RETRY;
    else if (pg_failed_with(pg, "42501"))
        error_hint(err, "Run `tailrace check-my-server` for the GRANT that is missing.");
    error_context(err, "cannot create publication %s", name);
    return pgs_publication_end(pg, false, err);
}

bool pgs_publication_ensure(struct pg *pg, const char *name, const char *stream,
                            struct pgs_publication *out, struct error *err)
{
    if (!pgs_publication_look(pg, name, stream, out, err))
        return false;
    if (!out->oid &&
        !(create(pg, name, stream, err) && pgs_publication_look(pg, name, stream, out, err)))
        return false;
    return pgs_publication_usable(out, name, err);
}

bool pgs_publication_drop(struct pg *pg, const char *name, const char *stream, struct error *err)
{
    struct pgs_publication publication;
    if (!pgs_publication_look(pg, name, stream, &publication, err))
        return false;
    if (!publication.ours)
        return true;
    char *sql = mem_printf("DROP PUBLICATION IF EXISTS %s", name);
    pgs_publication_begin(pg, PGS_LOCK_WAIT_MS);
    pg_send(pg, sql, PG_NO_PARAMS);
    free(sql);
    return pgs_publication_end(pg, true, err);
}
