/* Keys that are two at the source and one in the warehouse: U+0000 against U+2400, a code that
 * Unicode lacks against a question mark, two codes of one character, an empty label against no
 * label. */
#pragma once

#include "warehouse/conn.h"

/* Whether another key could be stored as this row's is. */
bool lookalike_possible(const struct layout *layout, const struct value *row);

/* For a key, as encode_key gives it, that the source has just begun to use. If a row has it
 * already, this call or a queued statement gives ERROR_STALE; the copy then fails on the two. */
MUST_CHECK bool lookalike_check(struct sink_conn *conn, uint32_t table_id,
                                const struct layout *layout, const char *relation, struct span key,
                                struct error *err);

/* A copy may already hold the rows that its parked changes insert, and lookalike_check cannot tell
 * those from twins. The next copy can, but its own changes are trusted, or a busy table would be
 * copied for ever. */
bool lookalike_caused_copy(const struct table *table);
