/* How a later copy differs from the published table, worked out by the loader so that the applier,
 * and with it every other table, waits only for the rows that differ. It stays true because no
 * change is applied to a table that is being copied. */
#pragma once

#include "warehouse/claim.h"

/* In load_finish's transaction. Stores nothing unless the table is published with the copy's
 * columns and primary key. */
MUST_CHECK bool difference_store(struct sink_conn *conn, struct error *err);

MUST_CHECK bool difference_exists(struct sink_conn *conn, uint64_t epoch, bool *exists,
                                  struct error *err);

/* Queues the writes that make the table equal to the copy. */
void difference_apply(struct sink_conn *conn, const struct table *table, const struct claim *claim,
                      const struct layout *layout);
