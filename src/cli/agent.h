/* The stream under one set of settings: the checks, then the pipeline and the outputs. */
#pragma once

#include "cli/command.h"
#include "cli/notify.h"
#include "monitor/monitor.h"

/* What outlasts a reload of the settings. */
struct agent {
    bool until_caught_up;
    struct vitals vitals;
    struct notify notify;
    struct monitor *monitor;
};

/* Returns once stopped, refused or caught up, and logs any failure. */
enum exit_status agent_run(struct agent *agent, const struct settings *settings, struct stop *stop);
