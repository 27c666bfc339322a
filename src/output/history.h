/* What an output remembers of the tables that it has passed, so that its rules outlast renames
 * wherever a replay puts its cursor. A zeroed struct remembers nothing. Pure. */
#pragma once

#include "base/map.h"
#include "model/rule.h"

/* A table from one event of the journal on. */
struct era {
    struct era *earlier;
    struct table_name name;
    uint64_t since;       /* that event's sequence */
    struct span lineage;  /* packed */
    struct span withheld; /* for each column, 1 if rules keep it out; or empty */
    bool gone;
};

struct history {
    struct arena arena;
    struct map latest; /* of struct era, by name */
    uint64_t journal_id;
    bool changed; /* since it was stored */
};

/* The era in force at that event, or NULL. Valid until the history is freed. */
const struct era *history_find(const struct history *history, struct table_name name,
                               uint64_t sequence);

/* Each table's era in force at that event: start with *at = 0, and stop at NULL. */
const struct era *history_next(const struct history *history, uint64_t sequence, size_t *at);

/* Whether the rule matches any name that a table has had. */
bool history_has_met(const struct history *history, const struct rule *rule);

/* Copies the era, unless it says the same as the one in force. */
void history_note(struct history *history, const struct era *era);

void history_pack(const struct history *history, struct buffer *out);

/* Empty bytes are an empty history. Of another journal's, only each table's last era is kept, and
 * counts from the start. ERROR_DATA for damaged bytes. Free `out` either way. */
MUST_CHECK bool history_unpack(struct span bytes, uint64_t journal_id, struct history *out,
                               struct error *err);
void history_free(struct history *history);
