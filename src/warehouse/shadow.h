/* The table in _tailrace that holds a copy's rows until they are published. */
#pragma once

#include "warehouse/conn.h"

/* In the scratch arena. No source table's name starts with _cdc_, so neither can collide with
 * one; the key's name also stays unique after a stream is made anew. */
const char *shadow_name(struct sink_conn *conn, uint64_t epoch);
const char *shadow_relation(struct sink_conn *conn, uint64_t epoch);
const char *shadow_difference(struct sink_conn *conn, uint64_t epoch); /* see difference.h */
const char *shadow_key_name(struct sink_conn *conn, uint64_t epoch, const struct copy *copy);

/* Queues the removal of the table, if it is still there, and of the notes about it. */
void shadow_remove(struct sink_conn *conn, uint64_t epoch);

/* Removes those of all other epochs, except where a loader has one locked. */
MUST_CHECK bool shadow_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                             struct error *err);
