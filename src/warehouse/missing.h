/* The published rows that a later copy lacks, for a witness. */
#pragma once

#include "warehouse/align.h"

/* After the table is aligned, and before its rows are written. `by_difference` is whether
 * difference.h has them already. Does nothing while nobody watches. */
MUST_CHECK bool missing_tell(struct sink_conn *conn, const struct table *table,
                             const char *relation, const struct layout *layout,
                             const struct alignment *alignment, bool by_difference,
                             struct error *err);
