/* Gives a published table the columns of a new copy, and keeps all that users made. */
#pragma once

#include "warehouse/claim.h"

/* What is left for the caller to do. */
struct alignment {
    bool needs_key; /* it has no primary key now, and may hold NULLs or duplicates there */
    bool every_row; /* values were changed without a new version, so all rows need one */
};

/* Queues the DDL, if any is needed. ERROR_TABLE if something of a user's is in the way. */
MUST_CHECK bool align_table(struct sink_conn *conn, uint32_t table_id, const struct claim *claim,
                            const struct layout *wanted, struct alignment *out, struct error *err);
