/* Tells whether a stream has reached the point where its source was at the first look. */
#pragma once

#include "model/sink.h"

/* Set the first three members and zero the rest. */
struct barrier {
    struct source *source;
    struct sink *sink;
    struct stop *stop; /* or NULL */

    struct source_conn *source_conn;
    struct sink_conn *sink_conn;
    struct survey goal; /* its position is NULL until the source is reached */
    int64_t surveyed_ms;
    struct inspection seen; /* at the last look */
};

/* True once all is applied and published, failed tables aside. Otherwise `err` says what is
 * missing, and is ERROR_RETRY or ERROR_BUSY if a later look may succeed. */
MUST_CHECK bool barrier_reached(struct barrier *barrier, struct error *err);

void barrier_close(struct barrier *barrier);
