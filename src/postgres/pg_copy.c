/* COPY, which libpq cannot run in a pipeline. */
#include "postgres/pg_private.h"

enum {
    COPY_MESSAGE_BYTES = 256 * 1024,
};

static bool start(struct pg *pg, const char *sql, struct error *err)
{
    return pg_wait(pg, err) && ((PQexitPipelineMode(pg->link.conn) &&
                                 PQsendQuery(pg->link.conn, sql) && pg_flush(pg)) ||
                                pg_fail(pg, NULL, 0, err));
}

bool pg_copy_begin(struct pg *pg, uint32_t table_id, const char *sql, struct error *err)
{
    if (!start(pg, sql, err))
        return false;
    pg->copy_table_id = table_id;
    PGresult *result = link_result(&pg->link);
    bool ok = PQresultStatus(result) == PGRES_COPY_IN || pg_fail(pg, result, table_id, err);
    PQclear(result);
    if (!ok)
        PQclear(link_result(&pg->link));
    return ok;
}

bool pg_copy_write(struct pg *pg, struct span bytes, struct error *err)
{
    for (size_t at = 0; at < bytes.size; at += COPY_MESSAGE_BYTES) {
        size_t size = bytes.size - at < COPY_MESSAGE_BYTES ? bytes.size - at : COPY_MESSAGE_BYTES;
        if (PQputCopyData(pg->link.conn, (const char *)bytes.bytes + at, (int)size) != 1 ||
            !pg_flush(pg))
            return pg_fail(pg, NULL, 0, err);
    }
    return true;
}

bool pg_copy_end(struct pg *pg, struct error *err)
{
    if (PQputCopyEnd(pg->link.conn, NULL) != 1 || !pg_flush(pg))
        return pg_fail(pg, NULL, 0, err);
    PGresult *result = link_result(&pg->link);
    bool ok =
        PQresultStatus(result) == PGRES_COMMAND_OK || pg_fail(pg, result, pg->copy_table_id, err);
    PQclear(result);
    PQclear(link_result(&pg->link));
    pg->broken |= !PQenterPipelineMode(pg->link.conn);
    return ok;
}

static bool take_lines(struct pg *pg, pg_line_consumer *consume, void *context, struct error *err)
{
    char *line = NULL;
    int size = 0;
    while ((size = link_copy_data(&pg->link, &line)) > 0) {
        pg->broken = !consume(context, (uint8_t *)line, (size_t)size, err);
        PQfreemem(line);
        if (pg->broken)
            return false;
    }
    return size == -1 || pg_fail(pg, NULL, 0, err);
}

bool pg_copy_out(struct pg *pg, uint32_t table_id, const char *sql, pg_line_consumer *consume,
                 void *context, struct error *err)
{
    if (!start(pg, sql, err))
        return false;
    bool ok = true;
    for (PGresult *result; !pg->broken && (result = link_result(&pg->link)); PQclear(result)) {
        if (PQresultStatus(result) == PGRES_COPY_OUT)
            ok = take_lines(pg, consume, context, err);
        else if (ok && PQresultStatus(result) != PGRES_COMMAND_OK)
            ok = pg_fail(pg, result, table_id, err);
        pg->broken |= PQstatus(pg->link.conn) == CONNECTION_BAD;
    }
    pg->broken = pg->broken || !PQenterPipelineMode(pg->link.conn);
    return ok && (!pg->broken || pg_fail(pg, NULL, 0, err));
}
