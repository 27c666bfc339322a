/* The clean-ups, as `cleanup` and `drop-stream` work on them and show them. */
#pragma once

#include "cli/optional_source.h"
#include "upkeep/cleanup.h"

/* It must not be moved. */
struct chores {
    struct optional_source source;
    struct upkeep upkeep;
    struct cleanup *cleanups; /* newest first; the caller may take some out */
    struct outcome *outcomes; /* for each; the caller fills them */
    size_t count;
};

/* Lists all that the sink has. Close it either way. */
MUST_CHECK bool chores_open(struct chores *chores, const struct invocation *invocation,
                            struct sink *sink, struct sink_conn *conn, struct error *err);
void chores_close(struct chores *chores);

bool chores_remain(const struct chores *chores);

void chores_print(struct chores *chores);

/* A new reference: [{id, stream, slot, server, state, since, attempts, last_attempt, last_reason,
 * in_use, reason, sql}] */
json_t *chores_json(struct chores *chores);
