#include "output/courier.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    MAX_BACKOFF_MS = 5000,
    CURSOR_POLL_MS = 100, /* while there is no journal, or another process sends */
    AWAIT_POLL_MS = 10,
};

struct courier {
    struct route route;
    struct courier_hooks hooks;
    struct stop *stop;
    pthread_t thread;

    /* The thread's own. */
    struct journal_cursor *cursor;
    int64_t delay_ms;
    int64_t try_began_ms;

    pthread_mutex_t mutex;
    bool has_cursor;
    int64_t failing_since_ms; /* 0 while it delivers */
    struct error failure;
};

static void note_failure(struct courier *courier, bool advanced, const struct error *err)
{
    pthread_mutex_lock(&courier->mutex);
    if (advanced || !courier->failing_since_ms)
        courier->failing_since_ms = advanced ? clock_monotonic_ms() : courier->try_began_ms;
    courier->failure = *err;
    pthread_mutex_unlock(&courier->mutex);
    if (advanced)
        courier->delay_ms = 0;
    if (courier->cursor) {
        char *text = error_text(err);
        journal_cursor_set_trouble(courier->cursor, text);
        free(text);
    }
    courier->hooks.on_trouble(courier->hooks.context, err);
}

static void note_success(struct courier *courier)
{
    journal_cursor_set_trouble(courier->cursor, NULL);
    courier->delay_ms = 0;
    if (!courier->failing_since_ms)
        return;
    pthread_mutex_lock(&courier->mutex);
    courier->failing_since_ms = 0;
    pthread_mutex_unlock(&courier->mutex);
    courier->hooks.on_trouble(courier->hooks.context, NULL);
}

static void set_cursor(struct courier *courier, struct journal_cursor *cursor)
{
    journal_cursor_close(courier->cursor);
    courier->cursor = cursor;
    pthread_mutex_lock(&courier->mutex);
    courier->has_cursor = cursor != NULL;
    pthread_mutex_unlock(&courier->mutex);
}

static bool stands_by(const struct courier *courier)
{
    return courier->hooks.stands_by(courier->hooks.context);
}

static bool work_shift(struct courier *courier, bool *advanced, struct error *err)
{
    struct shift *shift = shift_open(&courier->route, courier->cursor, err);
    bool ok = shift != NULL;
    while (ok && !stop_is_raised(courier->stop) && !stands_by(courier) &&
           !journal_cursor_moved(courier->cursor)) {
        courier->try_began_ms = clock_monotonic_ms();
        ok = shift_step(shift, courier->stop, advanced, err);
        if (ok)
            note_success(courier);
    }
    shift_close(shift);
    return ok;
}

/* Gives how long to pause before the next. */
static int64_t take_turn(struct courier *courier)
{
    if (stands_by(courier)) {
        set_cursor(courier, NULL);
        return CURSOR_POLL_MS;
    }
    const struct route *route = &courier->route;
    struct error err;
    bool advanced = false;
    courier->try_began_ms = clock_monotonic_ms();
    if (!courier->cursor)
        set_cursor(courier, journal_cursor_open(route->journal_dir, route->output->name, &err));
    if (courier->cursor && work_shift(courier, &advanced, &err))
        return 0;
    if (!courier->cursor && (err.kind == ERROR_MISSING || err.kind == ERROR_BUSY))
        return CURSOR_POLL_MS;
    if (!stop_is_raised(courier->stop))
        note_failure(courier, advanced, &err);
    return backoff_next(&courier->delay_ms, MAX_BACKOFF_MS);
}

static void *run(void *context)
{
    struct courier *courier = context;
    while (stop_sleep(courier->stop, take_turn(courier)))
        continue;
    set_cursor(courier, NULL);
    return NULL;
}

struct courier *courier_start(const struct route *route, struct courier_hooks hooks,
                              struct stop *stop)
{
    struct courier *courier = mem_new(1, sizeof *courier);
    *courier = (struct courier){.route = *route, .hooks = hooks, .stop = stop_new(stop)};
    pthread_mutex_init(&courier->mutex, NULL);
    courier->thread = thread_start_masked("output", run, courier);
    return courier;
}

void courier_finish(struct courier *courier)
{
    if (!courier)
        return;
    thread_end(courier->thread, courier->stop);
    pthread_mutex_destroy(&courier->mutex);
    free(courier);
}

/* Whether it has met what only an operator can mend, or has got nowhere for patience_ms; then `err`
 * is the cause. */
static bool is_stuck(struct courier *courier, int64_t patience_ms, struct error *err)
{
    pthread_mutex_lock(&courier->mutex);
    enum error_kind kind = courier->failure.kind;
    bool may_pass = kind == ERROR_RETRY || kind == ERROR_BUSY || kind == ERROR_GAP;
    bool stuck = courier->failing_since_ms &&
                 (!may_pass || clock_monotonic_ms() - courier->failing_since_ms >= patience_ms);
    if (stuck)
        *err = courier->failure;
    pthread_mutex_unlock(&courier->mutex);
    return stuck;
}

static bool has_cursor(struct courier *courier)
{
    pthread_mutex_lock(&courier->mutex);
    bool has = courier->has_cursor;
    pthread_mutex_unlock(&courier->mutex);
    return has;
}

bool courier_await(struct courier *courier, uint64_t sequence, int64_t patience_ms,
                   struct error *err)
{
    const struct route *route = &courier->route;
    uint64_t seen = 0;
    int64_t alive_ms = clock_monotonic_ms();
    do {
        uint64_t delivered = 0;
        if (!journal_cursor_peek(route->journal_dir, route->output->name, &delivered, err) &&
            err->kind != ERROR_MISSING)
            return false;
        if (delivered >= sequence)
            return true;
        if (is_stuck(courier, patience_ms, err))
            return false;
        if (delivered != seen || has_cursor(courier))
            alive_ms = clock_monotonic_ms();
        seen = delivered;
        if (clock_monotonic_ms() - alive_ms >= patience_ms) {
            error_set(err, ERROR_RETRY, "it is left to another agent, which delivers nothing");
            return error_hint(err, "Run \"tailrace diagnose\".");
        }
    } while (stop_sleep(courier->stop, AWAIT_POLL_MS));
    return error_set(err, ERROR_RETRY, "it was stopped");
}
