/* The indexes through which cascades find a table's rows. Their names start with _cdc_fk_. */
#pragma once

#include "warehouse/conn.h"

/* Queues the removal of those that the layout has no use for. It comes before a column changes
 * type, which their expressions might not survive. */
MUST_CHECK bool cascade_index_prune(struct sink_conn *conn, uint32_t table_id, const char *relation,
                                    const struct layout *layout, struct error *err);

/* Also queues the creation of those that are missing. The relation has the layout's columns. */
MUST_CHECK bool cascade_index_sync(struct sink_conn *conn, uint32_t table_id, const char *relation,
                                   const struct layout *layout, struct error *err);
