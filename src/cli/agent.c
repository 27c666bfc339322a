#include "cli/agent.h"

#include "base/log.h"
#include "cli/barrier.h"
#include "cli/delivery.h"
#include "cli/preflight.h"
#include "cli/progress.h"
#include "model/show.h"
#include "monitor/sampler.h"
#include "upkeep/keeper.h"

enum {
    PATIENCE_MS = 30000, /* with --until-caught-up, for a server or an output that is away */
};

struct run {
    struct agent *agent;
    const struct settings *settings;
    struct servers servers;
    struct stop *stop;
    struct progress_view view;
    struct barrier barrier;
    struct delivery *delivery;
    bool has_awaited;
    bool undelivered;
};

static enum exit_status interrupted(const struct run *run)
{
    if (!run->agent->until_caught_up)
        return STATUS_OK;
    log_error("stopped before catching up");
    return STATUS_FAILURE;
}

static void show_progress(void *context, const struct progress *progress)
{
    struct run *run = context;
    progress_show(&run->view, progress);
}

static bool other_caught_up(void *context, size_t *failed_tables)
{
    struct run *run = context;
    struct error missing;
    bool reached = barrier_reached(&run->barrier, &missing);
    *failed_tables = checkpoint_count(&run->barrier.seen.checkpoint, TABLE_FAILED);
    return reached;
}

/* Once: the pipeline asks for it, unless another agent did the work. */
static void await_outputs(void *context)
{
    struct run *run = context;
    if (run->has_awaited)
        return;
    run->has_awaited = true;
    pulse_excuse();
    run->undelivered = !delivery_drain(run->delivery, PATIENCE_MS);
    pulse_resume();
}

static enum exit_status stream(struct run *run)
{
    const struct settings *settings = run->settings;
    troubles_end(&run->agent->notify.troubles, TROUBLE_START_WAITS, WHOLE_STREAM);
    delivery_start_rest(run->delivery, &run->servers.present);
    run->view = progress_view_for_stderr();
    run->barrier = (struct barrier){
        .source = run->servers.source, .sink = run->servers.sink, .stop = run->stop};
    struct pipeline_options options = {
        .source = run->servers.source,
        .sink = run->servers.sink,
        .journal = run->servers.journal,
        .filter = &run->servers.source_options.filter,
        .rules = &settings->rules,
        .batch_bytes = (uint64_t)settings->batch_bytes,
        .batch_interval_ms = settings->batch_interval_ms,
        .copy_workers = (unsigned)settings->snapshot_workers,
        .schema_policy = run->servers.sink_options.schema_policy,
        .copy_bytes_per_s = (uint64_t)settings->snapshot_max_rate,
        .spill_dir = settings->spill_dir,
        .troubles = &run->agent->notify.troubles,
        .vitals = &run->agent->vitals,
        .until_caught_up = run->agent->until_caught_up,
        .patience_ms = PATIENCE_MS,
        .other_caught_up = other_caught_up,
        .on_caught_up = await_outputs,
        .on_progress = show_progress,
        .context = run,
    };
    struct error err;
    size_t failed_tables = 0;
    bool ok = pipeline_run(&options, run->stop, &failed_tables, &err);
    log_set_footer(NULL);
    barrier_close(&run->barrier);
    if (ok && options.until_caught_up && !stop_is_raised(run->stop))
        await_outputs(run);
    if (stop_is_raised(run->stop))
        return interrupted(run);
    if (!ok) {
        log_failure(LOG_LEVEL_ERROR, "giving up", &err);
        if (err.kind == ERROR_GAP || err.kind == ERROR_PAUSED)
            return STATUS_PROBLEM;
        troubles_note_error(options.troubles, TROUBLE_GAVE_UP, WHOLE_STREAM, &err);
        return STATUS_FAILURE;
    }
    if (failed_tables > 0)
        log_error("%zu table%s failed; \"tailrace status\" gives the cause and the remedy",
                  failed_tables, show_plural(failed_tables));
    if (run->undelivered)
        return STATUS_FAILURE;
    return failed_tables > 0 ? STATUS_PROBLEM : STATUS_OK;
}

static enum exit_status check_and_stream(struct run *run)
{
    int64_t patience_ms = run->agent->until_caught_up ? PATIENCE_MS : 0;
    enum verdict verdict = preflight_await(run->agent, &run->servers, patience_ms, run->stop);
    if (verdict == VERDICT_GO)
        return stream(run);
    if (verdict == VERDICT_REFUSE) {
        log_error("not starting, because a required check failed");
        return STATUS_PROBLEM;
    }
    if (stop_is_raised(run->stop))
        return interrupted(run);
    log_error("giving up: a server could not be reached for %d s", PATIENCE_MS / 1000);
    return STATUS_FAILURE;
}

/* NULL if nobody could read its figures. */
static struct sampler *start_sampler(struct run *run)
{
    const struct sampler_options options = {
        .source = run->servers.source,
        .sink = run->servers.sink,
        .stream = run->settings->stream,
        .max_lag_ms = DIAGNOSIS_MAX_LAG_MS + run->settings->batch_interval_ms,
        .vitals = &run->agent->vitals,
        .board = monitor_board(run->agent->monitor),
    };
    return options.board ? sampler_start(&options, run->stop) : NULL;
}

static void tell_of_dropped_slot(void *context, const char *cause)
{
    notify_slot_dropped(context, cause);
}

enum exit_status agent_run(struct agent *agent, const struct settings *settings, struct stop *stop)
{
    struct run run = {.agent = agent, .settings = settings, .stop = stop};
    notify_configure(&agent->notify, settings);
    servers_open(&run.servers, settings);
    struct sampler *sampler = start_sampler(&run);
    struct keeper *keeper =
        keeper_start(run.servers.source, run.servers.sink, &run.servers.sink_options,
                     (struct keeper_listener){tell_of_dropped_slot, &agent->notify}, stop);
    run.delivery = delivery_open(settings, &agent->notify, &agent->vitals, stop);
    enum exit_status status = check_and_stream(&run);
    delivery_close(run.delivery);
    pulse_excuse();
    keeper_finish(keeper);
    pulse_resume();
    sampler_finish(sampler);
    servers_close(&run.servers);
    return status;
}
