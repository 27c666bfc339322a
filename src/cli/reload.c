#include "cli/reload.h"

#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "cli/delivery.h"
#include "monitor/systemd.h"

struct reload {
    const struct settings_request *request;
    const char *stream;
    reload_check *check;
    struct stop *parent;
    struct stop *closing;
    pthread_t thread;
    sigset_t set;

    pthread_mutex_t mutex;
    struct stop *run;
    struct settings *waiting;
    struct settings *given;
};

static void discard(struct settings *settings)
{
    if (settings)
        settings_free(settings);
    free(settings);
}

static bool load(const struct reload *reload, struct settings *settings)
{
    struct error err;
    if (!settings_load(reload->request, settings, &err) || !delivery_validate(settings, &err)) {
        log_failure(LOG_LEVEL_ERROR, NULL, &err);
        return false;
    }
    if (strcmp(settings->stream, reload->stream) != 0) {
        log_error("a running agent cannot change its stream; start another for \"%s\"",
                  settings->stream);
        return false;
    }
    return reload->check(settings, reload->closing);
}

static void *watch(void *context)
{
    struct reload *reload = context;
    for (int number = 0; sigwait(&reload->set, &number) == 0 && !stop_is_raised(reload->closing);) {
        systemd_reloading();
        struct settings *settings = mem_new(1, sizeof *settings);
        if (!load(reload, settings)) {
            log_error("keeping the settings in force");
            systemd_reloaded();
            discard(settings);
            continue;
        }
        pthread_mutex_lock(&reload->mutex);
        discard(reload->waiting);
        reload->waiting = settings;
        if (reload->run)
            stop_raise(reload->run);
        pthread_mutex_unlock(&reload->mutex);
    }
    return NULL;
}

struct reload *reload_open(const struct settings_request *request, const char *stream,
                           reload_check *check, struct stop *stop)
{
    struct reload *reload = mem_new(1, sizeof *reload);
    *reload = (struct reload){.request = request,
                              .stream = stream,
                              .check = check,
                              .parent = stop,
                              .closing = stop_new(stop)};
    pthread_mutex_init(&reload->mutex, NULL);
    sigemptyset(&reload->set);
    sigaddset(&reload->set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &reload->set, NULL);
    /* The thread must not be the one to get any other signal. */
    reload->thread = thread_start_masked("reload", watch, reload);
    return reload;
}

void reload_close(struct reload *reload)
{
    stop_raise(reload->closing);
    pthread_kill(reload->thread, SIGHUP);
    pthread_join(reload->thread, NULL);
    stop_free(reload->closing);
    discard(reload->waiting);
    discard(reload->given);
    pthread_mutex_destroy(&reload->mutex);
    free(reload);
}

struct stop *reload_begin_run(struct reload *reload)
{
    struct stop *run = stop_new(reload->parent);
    pthread_mutex_lock(&reload->mutex);
    reload->run = run;
    if (reload->waiting)
        stop_raise(run);
    pthread_mutex_unlock(&reload->mutex);
    return run;
}

const struct settings *reload_end_run(struct reload *reload)
{
    pthread_mutex_lock(&reload->mutex);
    stop_free(reload->run);
    reload->run = NULL;
    struct settings *settings = reload->waiting;
    reload->waiting = NULL;
    pthread_mutex_unlock(&reload->mutex);
    if (settings) {
        discard(reload->given);
        reload->given = settings;
    }
    return settings;
}
