#include "cli/preflight.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    MAX_BACKOFF_MS = 3000,
    REMINDER_MS = 60000, /* between log lines about a server that is still away */
};

static enum verdict judge(const struct report *report)
{
    enum verdict verdict = VERDICT_GO;
    for (const struct finding *finding = report->first; finding; finding = finding->next) {
        if (finding->status != FINDING_FAIL || finding->one_table)
            continue;
        if (!finding->transient)
            return VERDICT_REFUSE;
        verdict = VERDICT_AWAY;
    }
    return verdict;
}

static void log_findings(const struct report *report, bool only_transient)
{
    for (const struct finding *finding = report->first; finding; finding = finding->next) {
        if (finding->status == FINDING_PASS || (only_transient && !finding->transient))
            continue;
        bool fails = finding->status == FINDING_FAIL && !only_transient;
        size_t size = strlen(finding->detail);
        const char *joint = size > 0 && finding->detail[size - 1] == '.' ? " Fix: " : ". Fix: ";
        log_write(fails ? LOG_LEVEL_ERROR : LOG_LEVEL_WARN, "%s: %s%s%s", finding->name,
                  finding->detail, finding->fix ? joint : "", finding->fix ? finding->fix : "");
    }
}

enum verdict preflight_await(struct agent *agent, struct servers *servers, int64_t patience_ms,
                             struct stop *stop)
{
    int64_t started_ms = clock_monotonic_ms();
    int64_t remind_ms = started_ms;
    int64_t delay_ms = 0;
    do {
        struct report report = {.brief = true};
        pulse_excuse();
        servers_check(servers, stop, &report);
        pulse_resume();
        enum verdict verdict = judge(&report);
        int64_t now_ms = clock_monotonic_ms();
        bool impatient = patience_ms && now_ms - started_ms >= patience_ms;
        bool settled = verdict != VERDICT_AWAY || impatient;
        bool stopped = stop_is_raised(stop);
        if (!stopped && (settled || now_ms >= remind_ms)) {
            log_findings(&report, !settled);
            if (!settled)
                log_info("waiting until the servers can be reached");
            remind_ms = now_ms + REMINDER_MS;
        }
        if (!stopped && verdict != VERDICT_GO)
            notify_findings(&agent->notify,
                            verdict == VERDICT_REFUSE ? TROUBLE_CHECK_FAILED
                            : impatient               ? TROUBLE_GAVE_UP
                                                      : TROUBLE_START_WAITS,
                            &report);
        report_free(&report);
        if (settled && !stopped)
            return verdict;
        if (!stopped) {
            agent->vitals.activity = ACTIVITY_STARTING;
            agent->vitals.setbacks[SETBACK_CHECK]++;
        }
    } while (stop_sleep(stop, backoff_next(&delay_ms, MAX_BACKOFF_MS)));
    return VERDICT_AWAY;
}

bool preflight_accepts(const struct settings *settings, struct stop *stop)
{
    struct servers servers;
    struct report report = {0};
    servers_open(&servers, settings);
    servers_check(&servers, stop, &report);
    bool refused = judge(&report) == VERDICT_REFUSE;
    if (refused)
        log_findings(&report, false);
    report_free(&report);
    servers_close(&servers);
    return !refused;
}
