/* The source, and one ordinary connection to it, as the files of this folder share them. */
#pragma once

#include <stdatomic.h>

#include "mysql/client.h"

struct mysql_source {
    struct source base;
    const struct source_options *options;
    atomic_size_t host; /* the one that the log reads; connections try it first */
    struct flush_gate *gate;
};

struct source_conn {
    struct mysql_source *source;
    struct stop *stop;
    const struct endpoint *host;
    struct client *client;
    struct copier *copier; /* the copy reader's own state, or NULL */
};

/* A connection to one host, and to the first that answers. */
struct source_conn *conn_open_host(struct mysql_source *source, size_t host, struct stop *stop,
                                   struct error *err);
struct source_conn *conn_open(struct source *source, struct stop *stop, struct error *err);
void conn_close(struct source_conn *conn);

/* See source_ops. */
bool conn_survey(struct source_conn *conn, struct survey *out, struct error *err);
char *conn_position(struct source_conn *conn, struct error *err);
