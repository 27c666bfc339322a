/* Turns what the applier does into the journal's events. The session must have a scribe. */
#pragma once

#include "model/event.h"
#include "pipeline/session.h"

void events_close(struct session *session);

/* Has the sink, if it can, tell of the rows that its cascades reach. */
void events_watch(struct session *session);

/* The changes from here on are those of this RECORD_PROVENANCE's transaction, or with NULL of one
 * that is not known. */
MUST_CHECK bool events_cite(struct session *session, const struct record *record,
                            struct error *err);

/* A change that the sink's `apply` is about to get, for a table that has `schema` so far. `packed`
 * is empty, or the record's MessagePack form. */
MUST_CHECK bool events_change(struct session *session, struct schema *schema,
                              const struct record *record, struct span packed, struct stamp stamp,
                              struct error *err);

/* The schema that the sink has for a table whose parked changes are being applied. */
void events_set_schema(struct session *session, uint32_t table_id, struct schema *schema);
struct schema *events_schema(const struct session *session, uint32_t table_id);

/* A cascade that the sink is about to perform, with the tables that it goes on to. */
MUST_CHECK bool events_cascade(struct session *session, uint32_t table_id,
                               const struct record *record, const uint32_t *reach,
                               size_t reach_count, struct stamp stamp, struct error *err);

/* Whether the journal's readers may hold rows of the table. */
bool events_have_shown(const struct table *table);

/* News of such a table. It does nothing for another, or with no scribe. */
void events_notice(struct session *session, const struct table *table, enum event_notice notice,
                   const char *text);

/* Appends all that still waits for a cascade's rows; or drops it. */
MUST_CHECK bool events_settle(struct session *session, struct error *err);
void events_discard(struct session *session);
