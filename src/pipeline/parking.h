/* Changes that wait in the sink: for a table's publication, or for a prepared transaction's
 * outcome. */
#pragma once

#include "pipeline/session.h"

/* Parks one packed change for the tables that it concerns. */
MUST_CHECK bool parking_add(struct session *session, struct entry *const *entries, size_t count,
                            struct span packed, struct stamp stamp, struct error *err);

MUST_CHECK bool parking_add_prepared(struct session *session, struct prepared *prepared,
                                     struct span packed, struct error *err);

/* Before a commit: stores all that is still in memory. */
MUST_CHECK bool parking_flush(struct session *session, struct error *err);

/* Gets a parked record, with its MessagePack form. */
typedef bool parked_visitor(void *context, const struct record *record, struct span packed,
                            struct stamp stamp, struct error *err);

/* Shows all that was parked for the table, among other tables' changes and spent ones. */
MUST_CHECK bool parking_read(struct session *session, const struct table *table,
                             parked_visitor *visit, void *context, struct error *err);

/* Applies all that was parked for tables that are being published together. */
MUST_CHECK bool parking_replay(struct session *session, struct entry *const *entries, size_t count,
                               struct error *err);
