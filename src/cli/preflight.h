/* The servers' checks, as they decide whether an agent may run. Both calls log the findings. */
#pragma once

#include "cli/agent.h"
#include "cli/servers.h"

/* In rising order of weight. */
enum verdict {
    VERDICT_GO,
    VERDICT_AWAY,
    VERDICT_REFUSE,
};

/* Checks again while a server is away: for patience_ms, or with 0 until stopped. */
enum verdict preflight_await(struct agent *agent, struct servers *servers, int64_t patience_ms,
                             struct stop *stop);

/* A reload_check. A server that is away is no reason to keep the old settings, which may be why
 * it is. */
bool preflight_accepts(const struct settings *settings, struct stop *stop);
