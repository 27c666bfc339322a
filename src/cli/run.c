#include "base/log.h"
#include "cli/agent.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/preflight.h"
#include "cli/reload.h"
#include "cli/signals.h"
#include "monitor/systemd.h"

static enum exit_status run_reloading(struct agent *agent, const struct settings *settings,
                                      struct reload *reload, struct stop *stop)
{
    for (;;) {
        enum exit_status status = agent_run(agent, settings, reload_begin_run(reload));
        settings = reload_end_run(reload);
        if (!settings || stop_is_raised(stop))
            return status;
        log_set_level((enum log_level)settings->log_level);
        log_set_json(settings->log_format);
        struct error err;
        if (!monitor_listen(agent->monitor, settings->monitor_listen, &err))
            log_failure(LOG_LEVEL_ERROR, "keeping the old monitor.listen", &err);
        log_info("the new settings are in force");
        systemd_reloaded();
    }
}

/* A run that ends by itself may well have the settings of an agent that is running beside it. */
static bool start_monitor(const struct agent *agent, const struct settings *settings)
{
    struct error err;
    if (monitor_listen(agent->monitor, settings->monitor_listen, &err))
        return true;
    if (agent->until_caught_up)
        log_failure(LOG_LEVEL_WARN, "going on without monitor.listen", &err);
    else
        log_failure(LOG_LEVEL_ERROR, "not starting, because of monitor.listen", &err);
    return agent->until_caught_up;
}

/* This thread is the applier's, so its pulse is the one to watch. */
static enum exit_status run_watched(struct agent *agent, const struct settings *settings,
                                    struct reload *reload, struct stop *stop)
{
    pulse_adopt(&agent->vitals.pulse);
    agent->monitor = monitor_new(settings->stream, &agent->vitals);
    enum exit_status status = STATUS_FAILURE;
    if (start_monitor(agent, settings)) {
        struct systemd *systemd = systemd_open(&agent->vitals, stop);
        status = reload ? run_reloading(agent, settings, reload, stop)
                        : agent_run(agent, settings, stop);
        systemd_close(systemd);
    }
    monitor_free(agent->monitor);
    pulse_adopt(NULL);
    return status;
}

static enum exit_status run_agent(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    bool until_caught_up = arguments_get(invocation->arguments, "--until-caught-up") != NULL;
    struct stop *stop = stop_new(NULL);
    struct reload *reload = until_caught_up ? NULL
                                            : reload_open(invocation->request, settings->stream,
                                                          preflight_accepts, stop);
    struct signals *signals = signals_open(stop, until_caught_up ? STATUS_FAILURE : STATUS_OK);
    struct agent agent = {.until_caught_up = until_caught_up};
    enum exit_status status = run_watched(&agent, settings, reload, stop);
    notify_close(&agent.notify, stop_is_raised(stop));
    if (reload)
        reload_close(reload);
    signals_close(signals);
    stop_free(stop);
    if (invocation->json)
        output_json(json_pack("{s:s, s:b}", "stream", settings->stream, "ok", status == STATUS_OK));
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "copy the tables, then follow their changes",
    .description = "Checks the servers, copies the tables, then follows their changes until\n"
                   "SIGTERM or Ctrl-C. Exits 3 if a required check fails, but waits for a server\n"
                   "that is away. A second \"run\" of the same stream stands by. SIGHUP reads the\n"
                   "settings again.\n",
    .examples = "  tailrace run -c tailrace.conf\n"
                "  tailrace run --until-caught-up --source mysql://cdc:secret@db1 \\\n"
                "      --warehouse postgresql://loader@dw/analytics --tables 'shop.*'\n",
    .options =
        (const struct option_spec[]){
            {"--until-caught-up", NULL, "exit once all committed so far is stored and sent", NULL},
            {0},
        },
    .required = PART_ALL,
    .run = run_agent,
};
