/* PostgreSQL's types as columns, and its text as values. Pure. */
#pragma once

#include "model/schema.h"

/* Sets the column's type, precision, scale, length, native_type and verbatim, and nothing else.
 *
 * The caller looks through domains, taking the first modifier that is not -1. For an array (a type
 * that is its element's typarray) it gives the element's OID, again through domains. Any OID that
 * is not built in gives text, or text[]. An array whose element is not built in and has a typdelim
 * other than a comma is no text[]: give its own OID, and false. */
void pgs_cell_column(uint32_t oid, int32_t modifier, bool is_array, struct arena *arena,
                     struct column *column);

/* Reads a value that is not NULL, as a session with the source's fixed settings prints it. The
 * value borrows `text`, but for a bytea, which is in the arena. ERROR_STALE if it is not of the
 * column's type; ERROR_TABLE for the two instants of the year 294247 that stand for the infinities
 * here. */
MUST_CHECK bool pgs_cell_decode(const struct column *column, struct span text, struct arena *arena,
                                struct value *out, struct error *err);
