#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/barrier.h"
#include "cli/output.h"
#include "cli/servers.h"
#include "config/units.h"
#include "model/show.h"

#define DEFAULT_TIMEOUT "30s"

enum {
    FIRST_POLL_MS = 20,
    MAX_POLL_MS = 250,
    GRACE_MS = 2000, /* for a look that is under way at the time-out */
};

struct wait {
    const struct invocation *invocation;
    int64_t timeout_ms;
    struct stop *finished;
};

/* Prints each failed table's error, and returns their names. */
static json_t *report_failed_tables(const struct checkpoint *checkpoint)
{
    struct arena arena = {0};
    json_t *names = mem_check(json_array());
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (table->state != TABLE_FAILED)
            continue;
        const char *name = show_table_name(&arena, table_name_of(table));
        struct error err;
        error_set(&err, ERROR_TABLE, "table %s has failed", name);
        error_detail(&err, "%s", table->error ? table->error : "");
        output_failure(&err);
        json_array_append_new(names, show_string(name));
    }
    arena_free(&arena);
    return names;
}

/* `missing` is what was awaited at the time-out, or NULL if there was none. */
static enum exit_status conclude(const struct wait *wait, const struct checkpoint *checkpoint,
                                 struct error *missing)
{
    const char *stream = wait->invocation->settings->stream;
    if (missing) {
        struct arena arena = {0};
        error_context(missing, "timed out after %s waiting for stream \"%s\"",
                      units_format(&arena, QUANTITY_DURATION, wait->timeout_ms), stream);
        output_failure(missing);
        arena_free(&arena);
    }
    json_t *failed = report_failed_tables(checkpoint);
    bool ok = !missing && json_array_size(failed) == 0;
    if (wait->invocation->json)
        output_json(json_pack("{s:s, s:b, s:b, s:O}", "stream", stream, "ok", ok, "timed_out",
                              missing != NULL, "failed_tables", failed));
    json_decref(failed);
    return ok ? STATUS_OK : STATUS_PROBLEM;
}

/* A lookup of the warehouse's name cannot be interrupted, so only an exit is sure to keep
 * the time-out. Nothing is being written. */
static void *enforce_timeout(void *context)
{
    const struct wait *wait = context;
    if (!stop_sleep(wait->finished, wait->timeout_ms + GRACE_MS))
        return NULL;
    struct error err;
    error_set(&err, ERROR_RETRY, "a server does not answer");
    error_hint(&err, "\"tailrace check-my-server\" tells which.");
    enum exit_status status = conclude(wait, &(struct checkpoint){0}, &err);
    (void)fflush(stdout);
    _exit((int)status);
}

static bool may_pass(const struct error *err)
{
    return err->kind == ERROR_RETRY || err->kind == ERROR_BUSY;
}

static bool poll_barrier(struct barrier *barrier, int64_t timeout_ms, struct error *err)
{
    int64_t started_ms = clock_monotonic_ms();
    for (bool said = false; !barrier_reached(barrier, err);) {
        int64_t elapsed_ms = clock_monotonic_ms() - started_ms;
        int64_t left_ms = timeout_ms - elapsed_ms;
        if (!may_pass(err) || left_ms <= 0)
            return false;
        if (barrier->seen.paused && !said)
            log_warn("the stream is paused, so this waits for \"tailrace resume\" or the time-out");
        said = barrier->seen.paused;

        /* Polling adds about a tenth to the time already spent. */
        int64_t pause_ms = FIRST_POLL_MS + elapsed_ms / 10;
        if (pause_ms > MAX_POLL_MS)
            pause_ms = MAX_POLL_MS;
        stop_sleep(NULL, pause_ms < left_ms ? pause_ms : left_ms);
    }
    return true;
}

static enum exit_status await(struct wait *wait, struct barrier *barrier)
{
    wait->finished = stop_new(NULL);
    pthread_t enforcer = thread_start("time-out", enforce_timeout, wait);
    struct error err;
    bool reached = poll_barrier(barrier, wait->timeout_ms, &err);
    thread_end(enforcer, wait->finished);
    if (!reached && !may_pass(&err))
        return output_failure(&err);
    return conclude(wait, &barrier->seen.checkpoint, reached ? NULL : &err);
}

static enum exit_status wait_for_stream(const struct invocation *invocation)
{
    struct error err;
    struct wait wait = {.invocation = invocation};
    const char *timeout = arguments_get(invocation->arguments, "--timeout");
    if (!units_parse(QUANTITY_DURATION, timeout ? timeout : DEFAULT_TIMEOUT, &wait.timeout_ms,
                     &err)) {
        error_context(&err, "--timeout");
        return output_failure(&err);
    }
    struct servers servers;
    servers_open(&servers, invocation->settings);
    struct barrier barrier = {.source = servers.source, .sink = servers.sink};
    enum exit_status status = await(&wait, &barrier);
    barrier_close(&barrier);
    servers_close(&servers);
    return status;
}

const struct command wait_command = {
    .name = "wait",
    .summary = "return once the stream has all that is committed now",
    .description = "Returns once an agent, running or about to start, has applied all that the\n"
                   "source has committed now and published every copy. It does not wait for\n"
                   "outputs. Exits 3 on time-out, or if a table has failed.\n",
    .examples = "  tailrace wait -c tailrace.conf --timeout 5m && dbt run\n",
    .options =
        (const struct option_spec[]){
            {"--timeout", "DURATION", "how long to wait; " DEFAULT_TIMEOUT " if not given", NULL},
            {0},
        },
    .required = PART_SOURCE | PART_WAREHOUSE | PART_TABLES,
    .run = wait_for_stream,
};
