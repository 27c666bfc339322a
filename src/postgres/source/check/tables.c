/* Whether each wanted table can be published, followed and read. */
#include "model/advice.h"
#include "model/show.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/check/private.h"

#define LOCK_NOT_AVAILABLE "55P03"

static const struct {
    const char *name;
    const char *trouble;
    const char *fine; /* NULL if a pass goes without saying */
} FLAWS[] = {
    [PGS_FLAW_STORAGE] = {"table_storage", "The WAL has no changes of"},
    [PGS_FLAW_IDENTITY] = {"replica_identity", "No usable replica identity in",
                           "Every table has a replica identity."},
    [PGS_FLAW_KEY] = {"table_keys", "The WAL would not say which row has changed in"},
    [PGS_FLAW_FILTER] = {"publication_filter", "The publication has only a part of"},
    [PGS_FLAW_SELECT] = {"grant_select", "SELECT is missing on", "The role can read every table."},
    [PGS_FLAW_ROW_SECURITY] = {"row_security", "Row security applies to",
                               "Row security hides no rows from the role."},
};

struct tally {
    struct pgs_publication publication;
    struct name_list wanted;
    size_t judged;
    struct culprits flawed[COUNT_OF(FLAWS)];
    const char *first_reasons[COUNT_OF(FLAWS)];
    struct culprits unpublishable; /* sound, but not for this role to add */
};

static const char VIEWS_SQL[] =
    "SELECT nspname::text, relname::text FROM pg_class c JOIN pg_namespace n"
    " ON n.oid = relnamespace WHERE relkind IN ('v', 'm') AND c.oid >= 16384";

static bool load_views(struct pgs_exam *exam, struct name_list *out, struct error *err)
{
    struct arena *arena = &exam->report->arena;
    pg_send(exam->conn->pg, VIEWS_SQL, PG_NO_PARAMS);
    PGresult *rows = pg_fetch(exam->conn->pg, err);
    if (!rows)
        return false;
    out->names = arena_new(arena, (size_t)PQntuples(rows), sizeof *out->names);
    for (int i = 0; i < PQntuples(rows); i++)
        out->names[out->count++] = table_name_copy(
            arena, (struct table_name){pg_get_text(rows, i, 0), pg_get_text(rows, i, 1)});
    PQclear(rows);
    return true;
}

static void explain_miss(struct pgs_exam *exam, struct table_name pattern, struct name_list tables,
                         struct name_list views)
{
    struct arena *arena = &exam->report->arena;
    const char *text = filter_spell(arena, pattern);
    struct advice near = advice_on_miss(arena, pattern, tables, views, false, "WAL");
    if (near.detail)
        report_add(exam->report, "tables", FINDING_WARN, near.detail, near.fix);
    else
        pgs_exam_add(exam, "tables", FINDING_WARN,
                     pgs_exam_text(exam, "Correct \"%s\" in tables, or create the table.", text),
                     "\"%s\" matches no table in database %s. A pattern is schema.table, such as "
                     "public.*, and names a partitioned table rather than its partitions. A table "
                     "that appears later is captured.",
                     text, exam->conn->database);
}

/* Fills `wanted`. */
static bool check_patterns(struct pgs_exam *exam, struct name_list *wanted, struct error *err)
{
    const struct filter *filter = &exam->conn->source->options->filter;
    struct arena *arena = &exam->report->arena;
    struct pgs_listing listing;
    struct name_list views = {0};
    if (!pgs_catalog_list(exam->conn->pg, NULL, filter, arena, &listing, err) ||
        !load_views(exam, &views, err))
        return false;
    struct name_list tables = {arena_new(arena, listing.count, sizeof *tables.names), 0};
    wanted->names = arena_new(arena, listing.count, sizeof *wanted->names);
    for (size_t i = 0; i < listing.count; i++) {
        const struct pgs_entry *entry = &listing.entries[i];
        if (entry->wanted)
            wanted->names[wanted->count++] = entry->name;
        else if (!filter_matches(filter, entry->name, false))
            tables.names[tables.count++] = entry->name;
    }
    const struct finding *before = exam->report->last;
    for (size_t i = 0; i < filter->include_count; i++)
        if (!name_list_find(*wanted, filter->include[i], false))
            explain_miss(exam, filter->include[i], tables, views);
    if (exam->report->last == before && wanted->count)
        pgs_exam_add(exam, "tables", FINDING_PASS, NULL, "The patterns match %zu table%s.",
                     wanted->count, show_plural(wanted->count));
    return true;
}

static void note_flaw(struct pgs_exam *exam, struct tally *tally, struct table_name name,
                      const struct pgs_flaw *flaw)
{
    struct arena *arena = &exam->report->arena;
    if (flaw->kind == PGS_FLAW_NONE)
        return;
    if (!tally->flawed[flaw->kind].count)
        tally->first_reasons[flaw->kind] =
            pgs_exam_text(exam, "As for %s.%s: %s", name.db, name.table, flaw->reason);
    culprits_add(arena, &tally->flawed[flaw->kind], name,
                 flaw->fix ? flaw->fix
                           : pgs_exam_text(exam, "/* Add \"%s\" to exclude_tables. */",
                                           filter_spell(arena, name)));
}

/* No fix may publish a table that is not sound: that could fail the application's writes. */
static void note_table(struct pgs_exam *exam, struct tally *tally, const struct pgs_table *table)
{
    const struct pgs_publication *publication = &tally->publication;
    struct table_name name = table->schema->name;
    tally->judged++;
    note_flaw(exam, tally, name, &table->unfollowable);
    note_flaw(exam, tally, name, &table->unreadable);
    note_flaw(exam, tally, name, &table->veiled);
    bool may_add = table->owned && (!publication->oid || (publication->ours && publication->owned));
    if (table->published || may_add || table->unfollowable.kind != PGS_FLAW_NONE)
        return;
    struct buffer sql = {0};
    pgs_publication_add_sql(&sql, exam->conn->source->names.publication, table);
    buffer_add_byte(&sql, ';');
    culprits_add(&exam->report->arena, &tally->unpublishable, name, buffer_text(&sql));
    buffer_free(&sql);
}

/* A table with a generated column cannot be described while DDL holds it, and is passed over. */
static bool judge_tables(struct pgs_exam *exam, struct tally *tally, struct error *err)
{
    struct pg *pg = exam->conn->pg;
    pg_send(pg, "SET lock_timeout = '200ms'", PG_NO_PARAMS);
    if (!pg_wait(pg, err))
        return false;
    for (size_t i = 0; i < tally->wanted.count; i++) {
        struct pgs_table *table = pgs_catalog_table(pg, exam->conn->source->names.publication,
                                                    tally->wanted.names[i], err);
        if (!table && err->kind != ERROR_MISSING && !pg_failed_with(pg, LOCK_NOT_AVAILABLE))
            return false;
        if (table)
            note_table(exam, tally, table);
        pgs_table_free(table);
    }
    return true;
}

static void report_flaws(struct pgs_exam *exam, struct tally *tally)
{
    for (size_t i = PGS_FLAW_NONE + 1; i < COUNT_OF(FLAWS); i++) {
        struct culprits *flawed = &tally->flawed[i];
        if (flawed->count)
            pgs_exam_add(exam, FLAWS[i].name, FINDING_FAIL, buffer_text(&flawed->fixes),
                         "%s %s. Such a table is left out, as failed. %s", FLAWS[i].trouble,
                         flawed->names, tally->first_reasons[i])
                ->one_table = true;
        else if (FLAWS[i].fine && tally->judged)
            report_add(exam->report, FLAWS[i].name, FINDING_PASS, FLAWS[i].fine, NULL);
    }
}

static const char *give_sql(struct pgs_exam *exam)
{
    return pgs_exam_text(exam, "ALTER PUBLICATION %s OWNER TO %s;",
                         exam->conn->source->names.publication, exam->role_sql);
}

/* An administrator can make it on the role's behalf, which spares the role from owning tables. */
static void report_absent(struct pgs_exam *exam, struct tally *tally)
{
    const struct pgs_source *source = exam->conn->source;
    const char *name = source->names.publication;
    struct culprits *others = &tally->unpublishable;
    if (others->count) {
        struct pgs_creation creation = pgs_publication_create_sql(
            &exam->report->arena, name, source->options->stream, exam->conn->version);
        pgs_exam_add(exam, "publication", FINDING_FAIL,
                     pgs_exam_text(exam, "%s; %s; %s %s", creation.create, creation.comment,
                                   give_sql(exam), buffer_text(&others->fixes)),
                     "Only a table's owner may publish it, and role %s does not own %s. Have a "
                     "superuser make publication %s, or make the role a member of the owner.",
                     exam->role_sql, others->names, name)
            ->one_table = exam->may_create && others->count < tally->judged;
    } else if (!exam->may_create) {
        pgs_exam_add(exam, "publication", FINDING_FAIL,
                     pgs_exam_text(exam, "GRANT CREATE ON DATABASE %s TO %s;", exam->database_sql,
                                   exam->role_sql),
                     "Role %s lacks CREATE on the database, so it cannot make publication %s.",
                     exam->role_sql, name);
    } else {
        pgs_exam_add(exam, "publication", FINDING_PASS, NULL, "The role can make publication %s.",
                     name);
    }
}

static void report_present(struct pgs_exam *exam, struct tally *tally)
{
    const struct pgs_publication *publication = &tally->publication;
    const char *name = exam->conn->source->names.publication;
    struct culprits *others = &tally->unpublishable;
    if (others->count)
        pgs_exam_add(exam, "publication", FINDING_FAIL, buffer_text(&others->fixes),
                     "Publication %s lacks %s. %s", name, others->names,
                     pgs_publication_obstacle(publication))
            ->one_table = true;
    else if (publication->ours && !publication->owned)
        pgs_exam_add(exam, "publication", FINDING_WARN, give_sql(exam),
                     "Role %s does not own publication %s, so it can neither take a table out of "
                     "it nor drop it.",
                     exam->role_sql, name);
    else
        pgs_exam_add(exam, "publication", FINDING_PASS, NULL, "Publication %s exists%s.", name,
                     publication->ours ? "" : ". tailrace did not make it, and will not change it");
}

static bool check_usable(struct pgs_exam *exam, const struct pgs_publication *publication)
{
    const char *name = exam->conn->source->names.publication;
    struct error why;
    if (pgs_publication_usable(publication, name, &why))
        return true;
    bool taken = *publication->other_stream != 0;
    pgs_exam_add(exam, taken ? "stream_name" : "publication", FINDING_FAIL,
                 taken ? why.hint : pgs_exam_text(exam, PGS_PUBLISH_ALL_SQL, name), "The %s. %s",
                 why.message, why.detail);
    return false;
}

bool pgs_check_tables(struct pgs_exam *exam, struct error *err)
{
    const struct pgs_source *source = exam->conn->source;
    struct tally tally = {0};
    if (!check_patterns(exam, &tally.wanted, err) ||
        !pgs_publication_look(exam->conn->pg, source->names.publication, source->options->stream,
                              &tally.publication, err))
        return false;
    if (!check_usable(exam, &tally.publication))
        return true;
    /* After the first start, each table's own state tells what is wrong with it. */
    bool ok = (exam->report->brief && tally.publication.oid) || judge_tables(exam, &tally, err);
    if (ok) {
        report_flaws(exam, &tally);
        (tally.publication.oid ? report_present : report_absent)(exam, &tally);
    }
    for (size_t i = 0; i < COUNT_OF(FLAWS); i++)
        culprits_free(&tally.flawed[i]);
    culprits_free(&tally.unpublishable);
    return ok;
}
