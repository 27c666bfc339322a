/* Connects, and runs the checks in the order in which an operator would mend them. */
#include "postgres/source/check/check.h"

#include "postgres/connect.h"
#include "postgres/link.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/check/private.h"

enum {
    OLDEST_VERSION = 150000,
};

/* Each is known by a mark in its version(), or by a parameter that it reports at login. */
static const struct {
    const char *product;
    const char *mark;
    const char *parameter;
} LOOK_ALIKES[] = {
    {"CockroachDB", "CockroachDB", "crdb_version"},
    {"YugabyteDB", "-YB-", NULL},
    {"YugabyteDB", "Yugabyte", NULL},
    {"Amazon Redshift", "Redshift", "padb_version"},
    {"Greenplum", "Greenplum", NULL},
    {"Materialize", "Materialize", "mz_version"},
};

static void add_unconnected(struct report *report, const struct error *err)
{
    const char *fix = err->kind == ERROR_RETRY ? "See that the server is up, and check again."
                                               : "Remove the cause of that error, and check again.";
    report_add(report, "connection", FINDING_FAIL, err->message, *err->hint ? err->hint : fix)
        ->transient = err->kind == ERROR_RETRY;
}

static const char *look_alike(const PGconn *conn, const char *version)
{
    for (size_t i = 0; i < COUNT_OF(LOOK_ALIKES); i++)
        if (strstr(version, LOOK_ALIKES[i].mark) ||
            (LOOK_ALIKES[i].parameter && PQparameterStatus(conn, LOOK_ALIKES[i].parameter)))
            return LOOK_ALIKES[i].product;
    return NULL;
}

/* "" if it does not say. */
static const char *ask_version(struct pgs_exam *exam, struct pg_link *link)
{
    bool sent = PQsendQuery(link->conn, "SELECT version()") && link_flush(link);
    PGresult *rows = sent ? link_result(link) : NULL;
    const char *version =
        pgs_exam_text(exam, "%s", PQntuples(rows) && PQnfields(rows) ? PQgetvalue(rows, 0, 0) : "");
    PQclear(rows);
    return version;
}

static bool judge_version(struct pgs_exam *exam, const PGconn *conn, const char *long_version)
{
    const char *version = PQparameterStatus(conn, "server_version");
    version = version ? version : "of an unknown version";
    const char *product = look_alike(conn, pgs_exam_text(exam, "%s %s", version, long_version));
    if (product)
        pgs_exam_add(exam, "flavour", FINDING_FAIL, "Point source.url at a PostgreSQL server.",
                     "The server is %s, which is not supported. It speaks PostgreSQL's protocol, "
                     "but tailrace needs PostgreSQL's own WAL and catalog.",
                     product);
    else if (PQserverVersion(conn) < OLDEST_VERSION)
        pgs_exam_add(exam, "version", FINDING_FAIL, "Upgrade the server to PostgreSQL 15 or later.",
                     "PostgreSQL %s is too old: tailrace captures from 15 and later.", version);
    else if (pgs_publication_needs_lock(PQserverVersion(conn)))
        pgs_exam_add(
            exam, "version", FINDING_WARN,
            "Update the server to 15.13, 16.9, 17.5 or later. Until then, add a table by hand only "
            "in one transaction with LOCK TABLE ... IN SHARE MODE, as tailrace does.",
            "PostgreSQL %s may send no changes of a table that was being written as it was added "
            "to the publication.",
            version);
    else
        pgs_exam_add(exam, "version", FINDING_PASS, NULL, "PostgreSQL %s.", version);
    return exam->report->last->status != FINDING_FAIL;
}

/* On a bare connection, as a look-alike may not understand the set-up of a session. */
static bool check_product(struct pgs_exam *exam, const struct pg_options *options,
                          struct stop *stop)
{
    struct error err;
    PGconn *conn = pg_connect(options, stop, &err);
    if (!conn) {
        add_unconnected(exam->report, &err);
        return false;
    }
    const char *cipher = PQsslInUse(conn) ? PQsslAttribute(conn, "cipher") : NULL;
    pgs_exam_add(exam, "connection", FINDING_PASS, NULL, "Connected to %s:%s %s.", PQhost(conn),
                 PQport(conn),
                 cipher ? pgs_exam_text(exam, "with TLS (%s)", cipher) : "without TLS");
    struct pg_link link = {0};
    int ticket = stop_watch(stop, PQsocket(conn));
    const char *version = link_start(&link, conn, options, stop) ? ask_version(exam, &link) : "";
    bool supported = judge_version(exam, conn, version);
    PQfinish(conn);
    stop_unwatch(stop, ticket);
    return supported;
}

static bool load_role(struct pgs_exam *exam, struct error *err)
{
    pg_send(exam->conn->pg,
            "SELECT quote_ident(current_user), quote_ident(current_database()),"
            " has_database_privilege(current_database(), 'CREATE')",
            PG_NO_PARAMS);
    PGresult *rows = pg_fetch(exam->conn->pg, err);
    if (!rows)
        return false;
    exam->role_sql = pgs_exam_text(exam, "%s", pg_get_text(rows, 0, 0));
    exam->database_sql = pgs_exam_text(exam, "%s", pg_get_text(rows, 0, 1));
    exam->may_create = pg_get_int(rows, 0, 2);
    PQclear(rows);
    return true;
}

void pgs_check(struct source *source, struct stop *stop, struct report *report)
{
    struct pgs_exam exam = {.report = report};
    if (!check_product(&exam, &((struct pgs_source *)source)->pg, stop))
        return;
    struct error err;
    exam.conn = pgs_connect(source, stop, &err);
    if (!exam.conn || !pgs_require_primary(exam.conn, &err) || !load_role(&exam, &err) ||
        !pgs_check_server(&exam, &err) || !pgs_check_tables(&exam, &err))
        add_unconnected(report, &err);
    pgs_close(exam.conn);
}
