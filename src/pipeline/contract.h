/* on_schema_change = "hold": which schema changes would break a table's readers. */
#pragma once

#include "model/source.h"

/* False, with the change and the remedy, if `to` renames the table, or lacks or narrows a column
 * of `from`. `origins` is a RECORD_ALTER's, or NULL if columns are known only by name. */
MUST_CHECK bool contract_holds(const struct source_ops *source, const struct schema *from,
                               const struct schema *to, const size_t *origins, struct error *err);
