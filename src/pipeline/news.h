/* What happens to a stream, for its trail and for whoever is told of troubles. An entry joins the
 * sink's open transaction, and nobody is told before that has committed. */
#pragma once

#include "pipeline/session.h"

void news_record(struct session *session, enum trail_event event, struct table_name table,
                 const char *detail);

/* For a table that has just got its error. */
void news_failure(struct session *session, const struct table *table);

void news_drop(struct session *session, const struct table *table, const char *reason);

/* A gap after which all is copied, and one at which the stream waits. */
void news_gap(struct session *session, const char *cause);
void news_held_gap(struct session *session, const struct error *gap);

/* Before the table takes the record's schema. */
void news_alteration(struct session *session, const struct table *table,
                     const struct record *record);

/* Before the table streams. */
void news_publication(struct session *session, const struct entry *entry);

/* The table has none of its troubles any more. */
void news_mended(struct session *session, const struct table *table);

/* Tells of the stored failures and gaps. Nothing may be waiting for a commit. */
void news_tell(struct session *session);
