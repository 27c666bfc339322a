/* The part of `forget` that erases a row from the journal, after the sink. */
#pragma once

#include <jansson.h>

#include "pipeline/event_trace.h"
#include "pipeline/forget.h"

struct journal_forgetting {
    bool exists;    /* the stream has a journal */
    bool elsewhere; /* but not in the folder that the settings name, so it was not searched */
    struct sighting seen;
    uint64_t stripped; /* events that stay, with fewer values */
    bool kept_deletion;
    uint64_t unsent;
    struct recipient *recipients; /* in the arena */
    size_t recipient_count;
};

/* `dir` may be NULL. Adds to the sink's `result`, and makes it live if the events show that. */
MUST_CHECK bool forget_journal(const char *dir, const struct checkpoint *checkpoint,
                               struct table_name table, const struct row_name *name,
                               struct arena *arena, struct forgetting *result,
                               struct journal_forgetting *out, struct error *err);

bool forget_journal_is_complete(const struct journal_forgetting *journal);

/* What is left, and what has been sent. */
void forget_journal_print(const struct journal_forgetting *journal,
                          const struct forgetting *result);
json_t *forget_journal_json(const struct journal_forgetting *journal);
