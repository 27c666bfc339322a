/* Which tables a publication holds. */
#include "base/log.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/catalog/publication_private.h"

enum {
    HASTY_LOCK_WAIT_MS = 50,
};

/* Columns: oid, schema, name, and whether it or a partition of it may lack a replica identity. */
static const char MEMBERS_SQL[] =
    "WITH RECURSIVE tree (member, oid) AS ("
    "  SELECT prrelid, prrelid FROM pg_publication_rel WHERE prpubid = $1::int8::oid"
    "  UNION ALL SELECT member, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid"
    "   JOIN pg_class c ON c.oid = inhrelid WHERE c.relispartition)"
    " SELECT m.oid::int8, n.nspname::text, m.relname::text, bool_or("
    "  (c.relkind = 'p' OR c.relreplident <> 'f') AND NOT EXISTS (SELECT FROM pg_index"
    "   WHERE indrelid = c.oid AND indisvalid AND indimmediate AND CASE"
    "    WHEN c.relkind = 'p' OR c.relreplident = 'd' THEN indisprimary"
    "    ELSE c.relreplident = 'i' AND indisreplident END)"
    "  OR current_setting('server_version_num')::int >= 180000 AND EXISTS ("
    "   SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> ''))"
    " FROM tree JOIN pg_class c USING (oid) JOIN pg_class m ON m.oid = member"
    " JOIN pg_namespace n ON n.oid = m.relnamespace GROUP BY 1, 2, 3";

/* A table that was renamed, dropped or dealt with by someone else meanwhile is ERROR_BUSY too. */
static bool alter(struct pg *pg, const char *sql, struct error *err)
{
    pg_send_for(pg, PG_SOURCE_TABLE, sql, PG_NO_PARAMS);
    if (pg_wait(pg, err))
        return true;
    if (err->kind == ERROR_STALE || pg_failed_with(pg, "42710") || pg_failed_with(pg, "23505") ||
        pg_failed_with(pg, "42704"))
        err->kind = ERROR_BUSY;
    return false;
}

void pgs_publication_add_sql(struct buffer *sql, const char *name, const struct pgs_table *table)
{
    buffer_printf(sql, "ALTER PUBLICATION %s ADD TABLE ", name);
    if (!table->by_leaf) {
        buffer_add_text(sql, "ONLY ");
        pgs_add_table_name(sql, table->schema->name);
        return;
    }
    const char *joint = "ONLY ";
    for (size_t i = 0; i < table->leaf_count; i++) {
        if (table->leaves[i].membership)
            continue;
        buffer_add_text(sql, joint);
        pgs_add_table_name(sql, table->leaves[i].name);
        joint = ", ONLY ";
    }
}

static bool may_add(const struct pgs_publication *publication, const char *name,
                    const struct pgs_table *table, struct error *err)
{
    struct table_name its = table->schema->name;
    if (!publication->oid)
        return error_set(err, ERROR_BUSY, "publication %s does not exist yet", name);
    if (publication->ours && publication->owned && table->owned)
        return true;
    struct buffer sql = {0};
    pgs_publication_add_sql(&sql, name, table);
    error_set(err, ERROR_TABLE, "cannot add %s.%s to publication %s", its.db, its.table, name);
    error_detail(err, "%s", pgs_publication_obstacle(publication));
    error_hint(err, "Run at the source, as a superuser or the owner of both: %s;",
               buffer_text(&sql));
    err->denied = true;
    buffer_free(&sql);
    return false;
}

bool pgs_publication_needs_lock(int version)
{
    return version < 150013 || (version >= 160000 && version < 160009) ||
           (version >= 170000 && version < 170005);
}

/* Until the commit. New writers queue behind the request, so it is given up soon. */
static bool shut_out_writers(struct pg *pg, const struct pgs_table *table, struct error *err)
{
    struct buffer sql = {0};
    pgs_add_lock(&sql, table, "SHARE");
    pg_send(pg, "SET LOCAL lock_timeout = '400ms'", PG_NO_PARAMS);
    pg_send(pg, "SET LOCAL statement_timeout = '1s'", PG_NO_PARAMS);
    pg_send(pg, "SET LOCAL idle_in_transaction_session_timeout = '5s'", PG_NO_PARAMS);
    bool ok = alter(pg, buffer_text(&sql), err);
    buffer_free(&sql);
    if (!ok && (err->kind == ERROR_BUSY || pg_failed_with(pg, "57014")))
        error_set(err, ERROR_BUSY,
                  "the table's writers did not make way for publishing it in time");
    return ok;
}

/* The table is judged again under the lock, as its replica identity can change until then. */
static struct pgs_table *publish(struct pg *pg, const char *name, const struct pgs_table *before,
                                 int64_t lock_wait_ms, bool locks, struct error *err)
{
    struct table_name its = before->schema->name;
    struct buffer sql = {0};
    pgs_publication_add_sql(&sql, name, before);
    pgs_publication_begin(pg, lock_wait_ms);
    struct pgs_table *table = NULL;
    if (alter(pg, buffer_text(&sql), err))
        table = pgs_catalog_table(pg, name, its, err);
    else
        error_context(err, "cannot add %s.%s to publication %s", its.db, its.table, name);
    buffer_free(&sql);
    bool ok = table && pgs_table_followable(table, err);
    if (ok && (!table->published || table->by_leaf != before->by_leaf))
        ok = error_set(err, ERROR_BUSY, "%s.%s changed while it was being published", its.db,
                       its.table);
    if (pgs_publication_end(pg, ok && (!locks || shut_out_writers(pg, table, err)), err))
        return table;
    pgs_table_free(table);
    return NULL;
}

static struct pgs_table *add(struct pg *pg, const struct pgs_publication *publication,
                             const char *name, struct table_name its, int64_t lock_wait_ms,
                             bool locks, struct error *err)
{
    struct pgs_table *before = pgs_catalog_table(pg, name, its, err);
    bool sound = before && pgs_table_followable(before, err) && pgs_table_readable(before, err);
    if (sound && before->published)
        return before;
    struct pgs_table *table = sound && may_add(publication, name, before, err)
                                  ? publish(pg, name, before, lock_wait_ms, locks, err)
                                  : NULL;
    pgs_table_free(before);
    return table;
}

struct pgs_table *pgs_publication_add(struct pg *pg, const char *name, const char *stream,
                                      struct table_name table, bool locks, struct error *err)
{
    struct pgs_publication publication;
    if (!pgs_publication_look(pg, name, stream, &publication, err))
        return NULL;
    return add(pg, &publication, name, table, PGS_LOCK_WAIT_MS, locks, err);
}

static bool concerns_one_table(const struct error *err)
{
    return err->kind == ERROR_TABLE || err->kind == ERROR_BUSY || err->kind == ERROR_MISSING;
}

bool pgs_publication_fill(struct pg *pg, const char *name, const char *stream,
                          const struct filter *filter, struct error *err)
{
    struct pgs_publication publication;
    struct arena arena = {0};
    struct table_name *names = NULL;
    size_t count = 0;
    bool ok = pgs_publication_look(pg, name, stream, &publication, err) &&
              (!publication.ours || pgs_catalog_wanted(pg, filter, &arena, &names, &count, err));
    for (size_t i = 0; ok && i < count; i++) {
        struct pgs_table *table =
            add(pg, &publication, name, names[i], HASTY_LOCK_WAIT_MS, false, err);
        ok = table || concerns_one_table(err);
        pgs_table_free(table);
    }
    arena_free(&arena);
    return ok;
}

static bool take_out(struct pg *pg, const char *name, struct table_name table, const char *why,
                     struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "ALTER PUBLICATION %s DROP TABLE ONLY ", name);
    pgs_add_table_name(&sql, table);
    pgs_publication_begin(pg, PGS_LOCK_WAIT_MS);
    bool ok = pgs_publication_end(pg, alter(pg, buffer_text(&sql), err), err);
    buffer_free(&sql);
    if (!ok)
        return error_context(err, "cannot take %s.%s out of publication %s", table.db, table.table,
                             name);
    log_info("took %s.%s out of publication %s: %s", table.db, table.table, name, why);
    return true;
}

/* Whether publishing it fails the application's writes, or would do so in a new partition. */
static bool is_hazard(struct pg *pg, const char *name, uint32_t oid, bool *out, struct error *err)
{
    struct pgs_table *table = pgs_catalog_table_by_oid(pg, name, oid, err);
    *out = table && (table->by_leaf || table->unfollowable.kind == PGS_FLAW_IDENTITY);
    bool ok = table || err->kind == ERROR_MISSING;
    pgs_table_free(table);
    return ok;
}

static bool prune_member(struct pg *pg, const char *name, const struct pgs_listing *listing,
                         const PGresult *members, int row, struct error *err)
{
    uint32_t oid = (uint32_t)pg_get_int(members, row, 0);
    struct table_name table = {pg_get_text(members, row, 1), pg_get_text(members, row, 2)};
    if (listing && !pgs_listing_captor(listing, oid))
        return take_out(pg, name, table, "the stream does not capture it", err);
    bool hazard = false;
    if (pg_get_int(members, row, 3) && !is_hazard(pg, name, oid, &hazard, err))
        return false;
    return !hazard || take_out(pg, name, table, "it has lost its replica identity", err);
}

bool pgs_publication_prune(struct pg *pg, const char *name, const char *stream,
                           const struct filter *filter, struct error *err)
{
    struct pgs_publication publication;
    if (!pgs_publication_look(pg, name, stream, &publication, err))
        return false;
    if (!publication.ours || !publication.owned)
        return true;
    /* Members first: one that a copy adds meanwhile may be too new for the listing. */
    pg_send(pg, MEMBERS_SQL, PG_PARAMS(pg_int(publication.oid)));
    PGresult *members = pg_fetch(pg, err);
    struct arena arena = {0};
    struct pgs_listing listing;
    bool alive = members && (!filter || pgs_catalog_list(pg, NULL, filter, &arena, &listing, err));
    bool ok = alive;
    for (int row = 0; alive && row < PQntuples(members); row++) {
        struct error failure;
        if (prune_member(pg, name, filter ? &listing : NULL, members, row, &failure))
            continue;
        *err = failure;
        ok = false;
        alive = concerns_one_table(err);
        if (alive)
            err->kind = ERROR_BUSY;
    }
    PQclear(members);
    arena_free(&arena);
    return ok;
}
