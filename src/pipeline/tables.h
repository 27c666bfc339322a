/* Every change of a table's state.
 *
 *                 touch, request                    publication
 *   (unknown) ─────────────────▶ copying ◀──────────────────────▶ streaming
 *                                 ▲  │     gap, DDL, request          │
 *                  touch, request │  ▼                                │
 *                            failed, dropped ◀────────────────────────┘
 *
 * A failed table that keeps its schema is only held at a gap: it streams again if the log turns
 * out to continue after all. */
#pragma once

#include "pipeline/session.h"

/* Makes the entries, and starts again each copy that cannot go on, or that new settings call for.
 */
void tables_open(struct session *session);
void tables_close(struct session *session);

struct entry *tables_by_id(const struct session *session, uint32_t id);
struct entry *tables_by_epoch(const struct session *session, uint64_t epoch);
struct entry *tables_by_name(const struct session *session, struct table_name name);

/* The entry of the checkpoint's table at this index; NULL for a removed one. */
struct entry *tables_at(const struct session *session, size_t index);

bool tables_is_wanted(const struct session *session, const struct table *table);
void tables_mark_dirty(struct session *session, struct entry *entry);

/* A new copy under a new epoch. With a NULL reason, the last one stands. */
void tables_copy(struct session *session, struct entry *entry, const char *reason);

/* The source may have a new or changed table of this name, which the log does not follow. */
void tables_touch(struct session *session, struct table_name name, const char *reason);

/* Keeps it for the next copy of the table of this name, if there is one that has no schema. */
void tables_note_lineage(struct session *session, struct table_name name, struct span lineage);

/* A streaming table parks its changes above `version`, with no copy, until it is published. */
void tables_defer(struct session *session, struct entry *entry, int64_t version,
                  const char *reason);

/* Whether a rename is among its parked changes, so that the sink still has it under the name in
 * its contract. Anything but their publication leaves it there, as a dropped table. */
bool tables_awaits_rename(const struct table *table);

/* Gives up the waiting rename, if any, that keeps this name in use in the sink. */
void tables_free_name(struct session *session, struct table_name name);

/* A change is being parked that does harm if the table's copy already holds it. */
void tables_note_hazard(struct session *session, struct entry *entry);

/* Puts the next try of its copy or publication off by the backoff that follows `delay_ms`. */
void tables_try_later(struct entry *entry, int64_t delay_ms, const char *what,
                      const struct error *cause);

void tables_alter(struct session *session, struct entry *entry, struct schema *schema);
void tables_stream(struct session *session, struct entry *entry);
void tables_fail(struct session *session, struct entry *entry, const struct error *cause,
                 bool retry);

/* Frees the entry if the table was never published. */
void tables_drop(struct session *session, struct entry *entry);

/* Gives each table whose failure may have been mended another try. */
void tables_retry(struct session *session);

/* Changes were lost: copies every table that the log followed, or that they may have mended. */
void tables_lose(struct session *session, const char *reason);

/* Holds the streaming tables at a gap; and ends that, with or without the missing changes. */
void tables_hold(struct session *session, const struct error *gap);
void tables_end_hold(struct session *session, bool continues);
bool tables_are_held(const struct session *session);
