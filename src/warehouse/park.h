/* Changes that wait for their table's copy. The contracts are those of struct sink_ops. */
#pragma once

#include "warehouse/conn.h"

bool park_store(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                struct span bytes, struct error *err);
MUST_CHECK bool park_resume(struct sink_conn *conn, uint32_t table_id, struct error *err);
bool park_replay(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                 parked_consumer *consume, void *context, struct error *err);

/* Queues the removal of all that holds none of these epochs. */
void park_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count);
