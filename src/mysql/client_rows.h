/* A table's rows as values, streamed over the binary protocol. */
#pragma once

#include "mysql/client.h"

struct client_rows;

/* Starts a query that selects the schema's columns in order, with a VECTOR as bytes. It is running
 * on the server when this returns. ERROR_STALE if its result does not fit the schema. */
struct client_rows *client_rows_open(struct client *client, const char *sql,
                                     const struct schema *schema, struct error *err);

/* *row is valid until the next call, and NULL once the server has said that no more follow. */
MUST_CHECK bool client_rows_next(struct client_rows *rows, const struct value **row,
                                 struct error *err);

/* Before the last row, this breaks the connection rather than read the rest. */
void client_rows_close(struct client_rows *rows);
