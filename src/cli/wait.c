#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/barrier.h"
#include "cli/output.h"
#include "cli/servers.h"
#include "config/units.h"

#define DEFAULT_TIMEOUT "30s"

enum {
    FIRST_POLL_MS = 20,
    MAX_POLL_MS = 250,
    GRACE_MS = 1000, /* for a look that is under way at the time-out */
};

/* Breaks off a call to a server that has gone silent. */
struct alarm {
    pthread_t thread;
    struct stop *stop;
    int64_t after_ms;
};

static void *ring(void *context)
{
    struct alarm *alarm = context;
    stop_sleep(alarm->stop, alarm->after_ms);
    stop_raise(alarm->stop);
    return NULL;
}

/* STATUS_PROBLEM is a time-out. */
static enum exit_status poll_barrier(struct barrier *barrier, int64_t timeout_ms, struct error *err)
{
    int64_t started_ms = clock_monotonic_ms();
    error_set(err, ERROR_RETRY, "a server does not answer");
    for (;;) {
        struct error latest;
        if (barrier_reached(barrier, &latest))
            return STATUS_OK;
        if (stop_is_raised(barrier->stop))
            return STATUS_PROBLEM;
        *err = latest;
        if (err->kind != ERROR_RETRY && err->kind != ERROR_BUSY)
            return STATUS_FAILURE;
        int64_t elapsed_ms = clock_monotonic_ms() - started_ms;
        if (elapsed_ms >= timeout_ms)
            return STATUS_PROBLEM;

        /* Polling adds about a tenth to the time already spent. */
        int64_t pause_ms = FIRST_POLL_MS + elapsed_ms / 10;
        if (pause_ms > MAX_POLL_MS)
            pause_ms = MAX_POLL_MS;
        stop_sleep(barrier->stop,
                   pause_ms < timeout_ms - elapsed_ms ? pause_ms : timeout_ms - elapsed_ms);
    }
}

static enum exit_status await(struct barrier *barrier, int64_t timeout_ms, struct error *err)
{
    struct alarm alarm = {.stop = barrier->stop, .after_ms = timeout_ms + GRACE_MS};
    if (pthread_create(&alarm.thread, NULL, ring, &alarm) != 0)
        abort();
    enum exit_status status = poll_barrier(barrier, timeout_ms, err);
    barrier_disconnect(barrier);
    stop_raise(alarm.stop);
    pthread_join(alarm.thread, NULL);
    return status;
}

/* Prints each failed table's error, and returns their names. */
static json_t *report_failed_tables(const struct checkpoint *checkpoint)
{
    struct arena arena = {0};
    json_t *names = mem_check(json_array());
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (table->state != TABLE_FAILED)
            continue;
        const char *name = output_table_name(&arena, table_name_of(table));
        struct error err;
        error_set(&err, ERROR_TABLE, "table %s has failed", name);
        error_detail(&err, "%s", table->error ? table->error : "");
        output_failure(&err);
        json_array_append_new(names, output_string(name));
    }
    arena_free(&arena);
    return names;
}

static enum exit_status conclude(const struct invocation *invocation, struct barrier *barrier,
                                 int64_t timeout_ms)
{
    struct error err;
    enum exit_status status = await(barrier, timeout_ms, &err);
    if (status == STATUS_FAILURE)
        return output_failure(&err);
    bool timed_out = status == STATUS_PROBLEM;
    if (timed_out) {
        struct arena arena = {0};
        error_context(&err, "timed out after %s waiting for stream \"%s\"",
                      units_format(&arena, QUANTITY_DURATION, timeout_ms),
                      invocation->settings->stream);
        output_failure(&err);
        arena_free(&arena);
    }
    json_t *failed = report_failed_tables(&barrier->seen.checkpoint);
    bool ok = !timed_out && json_array_size(failed) == 0;
    if (invocation->json)
        output_json(json_pack("{s:s, s:b, s:b, s:O}", "stream", invocation->settings->stream, "ok",
                              ok, "timed_out", timed_out, "failed_tables", failed));
    json_decref(failed);
    return ok ? STATUS_OK : STATUS_PROBLEM;
}

static enum exit_status wait_for_stream(const struct invocation *invocation)
{
    struct error err;
    int64_t timeout_ms = 0;
    const char *timeout = arguments_get(invocation->arguments, "--timeout");
    if (!units_parse(QUANTITY_DURATION, timeout ? timeout : DEFAULT_TIMEOUT, &timeout_ms, &err)) {
        error_context(&err, "--timeout");
        return output_failure(&err);
    }
    struct servers servers;
    servers_open(&servers, invocation->settings);
    struct barrier barrier = {.source = servers.source, .sink = servers.sink};
    barrier.stop = stop_new(NULL);
    enum exit_status status = conclude(invocation, &barrier, timeout_ms);
    barrier_free(&barrier);
    stop_free(barrier.stop);
    servers_close(&servers);
    return status;
}

const struct command wait_command = {
    .name = "wait",
    .summary = "return once the warehouse has all that is committed now",
    .description = "Returns once an agent, running or about to start, has applied all that the\n"
                   "source has committed now and published every copy. Exits 3 on time-out, or\n"
                   "if a table has failed.\n",
    .examples = "  tailrace wait -c tailrace.conf --timeout 5m && dbt run\n",
    .options =
        (const struct option_spec[]){
            {"--timeout", "DURATION", "how long to wait; " DEFAULT_TIMEOUT " if not given", NULL},
            {0},
        },
    .required = PART_SOURCE | PART_WAREHOUSE | PART_TABLES,
    .run = wait_for_stream,
};
