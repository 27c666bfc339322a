/* Reaching a server. */
#pragma once

#include "postgres/pg.h"

/* A blocking connection. ERROR_USAGE for a malformed URL, ERROR_SETUP if the server refuses the
 * role or the database, and otherwise ERROR_RETRY. */
PGconn *pg_connect(const struct pg_options *options, struct stop *stop, struct error *err);

bool pg_has_several_hosts(const char *url);
