/* Reads the settings again on SIGHUP, and stops the running agent only if they are good. */
#pragma once

#include "base/stop.h"
#include "config/settings.h"

struct reload;

/* Says whether the servers are fit for these settings, and logs why not. */
typedef bool reload_check(const struct settings *settings, struct stop *stop);

/* Call before any other thread starts. Borrows the request and the stream's name. */
struct reload *reload_open(const struct settings_request *request, const char *stream,
                           reload_check *check, struct stop *stop);
void reload_close(struct reload *reload);

/* A stop for one run of the agent, which is raised when new settings wait. */
struct stop *reload_begin_run(struct reload *reload);

/* Frees that stop. Gives the waiting settings, valid until the next ones are given, or NULL. */
const struct settings *reload_end_run(struct reload *reload);
