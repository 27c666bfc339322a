/* What the client_*.c files share. Nothing else sees the client library. */
#pragma once

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "mysql/client.h"

#ifdef MARIADB_PACKAGE_VERSION_ID
typedef my_bool client_flag;
#else
typedef bool client_flag;
#endif

struct client {
    MYSQL *mysql;
    struct stop *stop;
    int ticket;
    unsigned last_errno;
    struct arena arena; /* the server's strings */
    struct server_info server;
#ifndef MARIADB_PACKAGE_VERSION_ID
    MYSQL_RPL dump;
#endif
};

/* Fill `err` from a library's code and message, or from the connection's own. Return false. */
bool client_fail_with(struct client *client, unsigned code, const char *message, struct error *err);
bool client_fail(struct client *client, struct error *err);

/* Logs in, with the options already set. If the stop ends that, client->mysql becomes NULL. */
MUST_CHECK bool client_connect(struct client *client, const struct source_options *options,
                               const struct endpoint *host);

/* Only while the connection is sound: the libraries close it after a failure. */
int client_socket(const struct client *client);

/* Set while a large result flows. A server that is blocked on sending it does not notice an orderly
 * close, and keeps its locks, so the connection is then closed by a reset. */
void client_reset_on_close(struct client *client, bool reset);
