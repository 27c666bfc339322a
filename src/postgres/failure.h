/* libpq's failures as our errors, without the row values that a server's text may quote.
 * Each returns false. */
#pragma once

#include "postgres/pg.h"

bool pg_failure_to_connect(const PGconn *conn, struct error *err);
bool pg_failure_of_link(const PGconn *conn, bool silent, struct error *err);

/* For a result that has an SQLSTATE. `table_id` is 0 unless the statement concerned one table. */
bool pg_failure_of_statement(const PGresult *result, uint32_t table_id, struct error *err);

/* Adds the remedy to that failure, if one is known. `server` is "source" or "warehouse". */
void pg_failure_advise(const PGresult *result, const char *server, struct error *err);

/* Whether a failure to connect came from a server that is up. */
bool pg_failure_is_refusal(const struct error *err);
