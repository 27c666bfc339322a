/* Copied rows in COPY's text format, for a table with a TYPE_NATIVE column: only PostgreSQL itself
 * can turn such a value into binary form. Pure. */
#pragma once

#include "warehouse/layout.h"

/* Adds a row of a copy with this version, with its _cdc_ columns. Fails as encode_row does. */
MUST_CHECK bool line_add(const struct layout *layout, const struct value *row, int64_t version,
                         struct buffer *out, struct error *err);
