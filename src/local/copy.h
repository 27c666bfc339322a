/* What a copy leaves in local.db: its parked changes, and which ranges are loaded. Its rows go to
 * the journal. See model/sink.h. */
#pragma once

#include "local/db.h"

bool local_park(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                struct span bytes, struct error *err);
bool local_unpark(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                  parked_consumer *consume, void *context, struct error *err);
bool local_resume(struct sink_conn *conn, uint32_t table_id, struct error *err);
bool local_publish(struct sink_conn *conn, const struct table *table, struct error *err);
bool local_sweep(struct sink_conn *conn, const uint64_t *epochs, size_t epoch_count,
                 struct error *err);

bool local_load_open(struct sink_conn *conn, uint32_t table_id, uint64_t epoch,
                     const struct copy *copy, struct arena *arena, struct loaded_range **ranges,
                     size_t *range_count, struct error *err);
bool local_load_begin(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                      struct error *err);
bool local_load_end(struct sink_conn *conn, const struct loaded_range *range, struct error *err);
bool local_load_finish(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                       struct error *err);
