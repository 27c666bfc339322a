/* Waiting for libpq's output to drain bounds its buffer. That cannot deadlock a pipeline, as the
 * wait also takes in whatever the server sends. */
#include "postgres/pg.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "model/oid.h"
#include "postgres/connect.h"
#include "postgres/failure.h"
#include "postgres/pg_private.h"

enum {
    FORMAT_BINARY = 1,
    FLUSH_BYTES = 64 * 1024,
};

/* The join passes over settings that this server's version lacks. Windows cannot watch a client
 * during a statement; elsewhere, that frees a killed agent's locks. */
static const char SESSION_SQL[] =
    "SELECT pg_catalog.set_config(name, wanted, false) FROM (VALUES"
    " ('search_path', 'pg_catalog, pg_temp'), ('TimeZone', 'UTC'), ('jit', 'off'),"
    " ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),"
    " ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'),"
    " ('array_nulls', 'on'),"
    " ('standard_conforming_strings', 'on'), ('row_security', 'off'),"
    " ('client_min_messages', 'error'), ('default_transaction_isolation', 'read committed'),"
    " ('statement_timeout', '0'), ('transaction_timeout', '0'), ('idle_session_timeout', '0'),"
    " ('idle_in_transaction_session_timeout', '0'), ('lock_timeout', $1::text),"
    " ('tcp_user_timeout', $1::text), ('tcp_keepalives_idle', $2::text),"
    " ('tcp_keepalives_interval', $2::text),"
    " ('synchronous_commit',"
    "  pg_catalog.replace(pg_catalog.current_setting('synchronous_commit'), 'off', 'local')),"
    " ('client_connection_check_interval',"
    "  CASE WHEN pg_catalog.version() ~* 'windows|visual c|mingw' THEN '0' ELSE '1s' END)"
    ") AS ours (name, wanted) JOIN pg_catalog.pg_settings USING (name)";

static bool start_session(struct pg *pg, int64_t timeout_ms, struct error *err)
{
    pg_send(pg, SESSION_SQL, PG_PARAMS(pg_int(timeout_ms), pg_int(timeout_ms / 4000 + 1)));
    pg_send(pg, "SELECT pg_backend_pid(), (extract(epoch FROM now()) * 1e6)::int8", PG_NO_PARAMS);
    PGresult *rows = pg_fetch(pg, err);
    if (!rows)
        return false;
    pg->link.pid = pg_get_int(rows, 0, 0);
    pg->link.opened_us = pg_get_int(rows, 0, 1);
    PQclear(rows);
    return true;
}

struct pg *pg_open(const struct pg_options *options, struct stop *stop, struct error *err)
{
    PGconn *conn = pg_connect(options, stop, err);
    if (!conn)
        return NULL;
    struct pg *pg = mem_new(1, sizeof *pg);
    pg->ticket = stop_watch(stop, PQsocket(conn));
    pg->broken = !link_start(&pg->link, conn, options, stop) || !PQenterPipelineMode(conn);
    if (start_session(pg, options->timeout_ms, err))
        return pg;
    pg_close(pg);
    return NULL;
}

void pg_close(struct pg *pg)
{
    if (!pg)
        return;
    PQfinish(pg->link.conn);
    stop_unwatch(pg->link.stop, pg->ticket);
    buffer_free(&pg->queued);
    buffer_free(&pg->failed_relation);
    map_free(&pg->prepared, free);
    arena_free(&pg->scratch);
    free(pg);
}

int64_t pg_pid(const struct pg *pg)
{
    return pg->link.pid;
}

int pg_socket(const struct pg *pg)
{
    return PQsocket(pg->link.conn);
}

bool pg_flush(struct pg *pg)
{
    pg->unflushed_bytes = 0;
    return link_flush(&pg->link);
}

static void note_queued(struct pg *pg, int accepted, uint32_t table_id)
{
    if (accepted && (pg->unflushed_bytes < FLUSH_BYTES || pg_flush(pg)))
        buffer_add(&pg->queued, &table_id, sizeof table_id);
    else
        pg->broken = true;
}

static void prepare_as(struct pg *pg, uint32_t table_id, const char *name, const char *sql,
                       struct pg_params params)
{
    Oid *types = arena_new(&pg->scratch, params.count, sizeof *types);
    for (size_t i = 0; i < params.count; i++)
        types[i] = params.items[i].kind == PG_PARAM_INT ? OID_INT8 : InvalidOid;
    note_queued(pg, PQsendPrepare(pg->link.conn, name, sql, (int)params.count, types), table_id);
}

static const char *prepare(struct pg *pg, uint32_t table_id, const char *sql,
                           struct pg_params params)
{
    size_t size = strlen(sql);
    char *name = map_get(&pg->prepared, sql, size);
    if (name)
        return name;
    name = mem_printf("s%llu", (unsigned long long)++pg->prepared_count);
    map_put(&pg->prepared, sql, size, name);
    prepare_as(pg, table_id, name, sql, params);
    return name;
}

static int send_prepared(struct pg *pg, const char *name, struct pg_params params)
{
    const char **values = arena_new(&pg->scratch, params.count, sizeof *values);
    int *sizes = arena_new(&pg->scratch, params.count, sizeof *sizes);
    int *formats = arena_new(&pg->scratch, params.count, sizeof *formats);
    for (size_t i = 0; i < params.count; i++) {
        const struct pg_param *param = &params.items[i];
        values[i] = param->bytes;
        sizes[i] = (int)param->size;
        pg->unflushed_bytes += param->size + sizeof(int64_t);
        formats[i] = param->kind != PG_PARAM_TEXT;
        if (param->kind == PG_PARAM_INT) {
            uint64_t big_endian = htobe64((uint64_t)param->integer);
            values[i] = arena_copy(&pg->scratch, &big_endian, sizeof big_endian);
            sizes[i] = sizeof big_endian;
        }
    }
    return PQsendQueryPrepared(pg->link.conn, name, (int)params.count, values, sizes, formats,
                               FORMAT_BINARY);
}

void pg_send_for(struct pg *pg, uint32_t table_id, const char *sql, struct pg_params params)
{
    if (pg->broken)
        return;
    int accepted = params.count ? send_prepared(pg, prepare(pg, table_id, sql, params), params)
                                : PQsendQueryParams(pg->link.conn, sql, 0, NULL, NULL, NULL, NULL,
                                                    FORMAT_BINARY);
    note_queued(pg, accepted, table_id);
    arena_reset(&pg->scratch);
}

void pg_send_once(struct pg *pg, uint32_t table_id, const char *sql, struct pg_params params)
{
    if (pg->broken)
        return;
    prepare_as(pg, table_id, "", sql, params);
    note_queued(pg, send_prepared(pg, "", params), table_id);
    arena_reset(&pg->scratch);
}

void pg_send(struct pg *pg, const char *sql, struct pg_params params)
{
    pg_send_for(pg, 0, sql, params);
}

void pg_forget_prepared(struct pg *pg)
{
    map_free(&pg->prepared, free);
    pg_send(pg, "DEALLOCATE ALL", PG_NO_PARAMS);
}

void pg_push(struct pg *pg)
{
    pg->broken = pg->broken || !pg_flush(pg);
}

bool pg_fail(struct pg *pg, const PGresult *result, uint32_t table_id, struct error *err)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *schema = PQresultErrorField(result, PG_DIAG_SCHEMA_NAME);
    const char *table = PQresultErrorField(result, PG_DIAG_TABLE_NAME);
    (void)snprintf(pg->sqlstate, sizeof pg->sqlstate, "%s", sqlstate ? sqlstate : "");
    pg->failed_relation.size = 0;
    if (schema && table) {
        buffer_add_quoted(&pg->failed_relation, schema, '"');
        buffer_add_byte(&pg->failed_relation, '.');
        buffer_add_quoted(&pg->failed_relation, table, '"');
    }
    /* A skipped statement may have been a PREPARE. */
    map_free(&pg->prepared, free);
    if (sqlstate && !pg->link.silent) {
        pg_failure_of_statement(result, table_id, err);
        pg_failure_advise(result, pg->link.options.is_source ? "source" : "warehouse", err);
        return false;
    }
    pg->broken = true;
    return pg_failure_of_link(pg->link.conn, pg->link.silent, err);
}

static bool succeeded(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}

struct row_taker {
    pg_row_consumer *consume;
    void *context;
};

/* Gives the result that ends the statement, and clears *ok if the consumer fails. */
static PGresult *stream_rows(struct pg *pg, const struct row_taker *taker, bool *ok,
                             struct error *err)
{
    (void)PQsetSingleRowMode(pg->link.conn);
    for (;;) {
        PGresult *result = link_result(&pg->link);
        for (int i = 0; *ok && i < PQntuples(result); i++)
            *ok = taker->consume(taker->context, result, i, err);
        if (PQresultStatus(result) != PGRES_SINGLE_TUPLE)
            return result;
        PQclear(result);
    }
}

/* Reads every queued statement's result, and leaves the last in *last, less the rows that a `taker`
 * has had. */
static bool collect(struct pg *pg, const struct row_taker *taker, PGresult **last,
                    struct error *err)
{
    size_t count = pg->queued.size / sizeof(uint32_t);
    pg->queued.size = 0;
    if (pg->broken || !PQpipelineSync(pg->link.conn) || !pg_flush(pg))
        return pg_fail(pg, NULL, 0, err);
    bool ok = true;
    for (size_t i = 0; i < count && !pg->broken; i++) {
        uint32_t table_id = 0;
        memcpy(&table_id, pg->queued.bytes + i * sizeof table_id, sizeof table_id);
        PQclear(*last);
        *last = taker && i + 1 == count ? stream_rows(pg, taker, &ok, err) : link_result(&pg->link);
        if (ok && !succeeded(*last))
            ok = pg_fail(pg, *last, table_id, err);
        PQclear(link_result(&pg->link)); /* the NULL that ends a statement's results */
        pg->broken |= PQstatus(pg->link.conn) == CONNECTION_BAD;
    }
    PGresult *sync = pg->broken ? NULL : link_result(&pg->link);
    if (PQresultStatus(sync) != PGRES_PIPELINE_SYNC) {
        if (ok || err->kind != ERROR_RETRY)
            ok = pg_fail(pg, NULL, 0, err);
        pg->broken = true;
    }
    PQclear(sync);
    return ok;
}

PGresult *pg_fetch(struct pg *pg, struct error *err)
{
    PGresult *last = NULL;
    if (collect(pg, NULL, &last, err))
        return last;
    PQclear(last);
    return NULL;
}

bool pg_stream(struct pg *pg, pg_row_consumer *consume, void *context, struct error *err)
{
    PGresult *last = NULL;
    bool ok = collect(pg, &(struct row_taker){consume, context}, &last, err);
    PQclear(last);
    return ok;
}

bool pg_wait(struct pg *pg, struct error *err)
{
    if (!pg->queued.size && !pg->broken)
        return true;
    PGresult *last = pg_fetch(pg, err);
    bool ok = last != NULL;
    PQclear(last);
    return ok;
}

bool pg_fetch_int(struct pg *pg, int64_t *out, struct error *err)
{
    PGresult *rows = pg_fetch(pg, err);
    bool ok = rows != NULL;
    *out = ok ? pg_get_int(rows, 0, 0) : 0;
    PQclear(rows);
    return ok;
}

bool pg_fetch_bool(struct pg *pg, bool *out, struct error *err)
{
    int64_t number;
    bool ok = pg_fetch_int(pg, &number, err);
    *out = number != 0;
    return ok;
}

bool pg_failed_with(const struct pg *pg, const char *sqlstate)
{
    return strcmp(pg->sqlstate, sqlstate) == 0;
}

const char *pg_failed_relation(struct pg *pg)
{
    return buffer_text(&pg->failed_relation);
}

bool pg_in_transaction(const struct pg *pg)
{
    return !pg->broken && PQtransactionStatus(pg->link.conn) != PQTRANS_IDLE;
}

bool pg_rollback(struct pg *pg, struct error *err)
{
    if (!pg_wait(pg, err) && pg->broken)
        return false;
    pg_send(pg, "ROLLBACK", PG_NO_PARAMS);
    pg_forget_prepared(pg);
    return pg_wait(pg, err);
}

const char *pg_get_text(const PGresult *rows, int row, int column)
{
    return PQgetisnull(rows, row, column) ? NULL : PQgetvalue(rows, row, column);
}

struct span pg_get_bytes(const PGresult *rows, int row, int column)
{
    return (struct span){(const uint8_t *)PQgetvalue(rows, row, column),
                         (size_t)PQgetlength(rows, row, column)};
}

int64_t pg_get_int(const PGresult *rows, int row, int column)
{
    struct span field = pg_get_bytes(rows, row, column);
    uint64_t number = field.size && field.bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < field.size; i++)
        number = number << 8 | field.bytes[i];
    return (int64_t)number;
}
