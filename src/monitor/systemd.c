#include "monitor/systemd.h"

#include <inttypes.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    MAX_TICK_MS = 1000,
    TICKS_PER_WATCHDOG = 4,
};

struct systemd {
    const struct vitals *vitals;
    struct stop *stop;
    pthread_t thread;
};

static void *report(void *context)
{
    const struct systemd *systemd = context;
    uint64_t watchdog_us = 0;
    bool watched = sd_watchdog_enabled(0, &watchdog_us) > 0;
    int64_t tick_ms = (int64_t)(watchdog_us / 1000 / TICKS_PER_WATCHDOG) + 1;
    if (!watched || tick_ms > MAX_TICK_MS)
        tick_ms = MAX_TICK_MS;

    enum activity told = ACTIVITY_COUNT;
    do {
        enum activity activity = systemd->vitals->activity;
        if (activity != told)
            sd_notifyf(0, "STATUS=%s", activity_text(activity));
        told = activity;
        if (watched && pulse_silence_ms(&systemd->vitals->pulse) <= tick_ms)
            sd_notify(0, "WATCHDOG=1");
    } while (stop_sleep(systemd->stop, tick_ms));
    sd_notify(0, "STOPPING=1\nSTATUS=stopping");
    return NULL;
}

struct systemd *systemd_open(const struct vitals *vitals, struct stop *stop)
{
    if (sd_notify(0, "READY=1") == 0)
        return NULL;
    struct systemd *systemd = mem_new(1, sizeof *systemd);
    systemd->vitals = vitals;
    systemd->stop = stop_new(stop);
    systemd->thread = thread_start("systemd", report, systemd);
    return systemd;
}

void systemd_close(struct systemd *systemd)
{
    if (!systemd)
        return;
    thread_end(systemd->thread, systemd->stop);
    free(systemd);
}

/* Type=notify-reload wants a time that is not before its signal, so this rounds up. */
void systemd_reloading(void)
{
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, (clock_monotonic_ms() + 1) * 1000);
}

void systemd_reloaded(void)
{
    sd_notify(0, "READY=1");
}
