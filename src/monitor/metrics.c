#include "monitor/metrics.h"

#include <math.h>
#include <unistr.h>

#include "base/clock.h"

struct writer {
    struct buffer *out;
    const char *stream;
    const char *name; /* of the metric that was last declared */
};

/* Each gives NAN for a table that has no sample. */
typedef double table_figure(const struct table_status *table);

static void declare(struct writer *writer, const char *name, const char *help)
{
    const char *type = strcmp(strrchr(name, '_'), "_total") == 0 ? "counter" : "gauge";
    buffer_printf(writer->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    writer->name = name;
}

/* One value that is not UTF-8 would fail the whole scrape. */
static void add_label(struct buffer *out, char before, const char *name, const char *value)
{
    bool valid = !u8_check((const uint8_t *)value, strlen(value));
    buffer_printf(out, "%c%s=\"", before, name);
    for (const uint8_t *next = (const uint8_t *)value; *next; next++) {
        if (*next == '\\' || *next == '"' || *next == '\n')
            buffer_add_byte(out, '\\');
        if (!valid && *next >= 0x80)
            buffer_printf(out, "%%%02X", *next);
        else
            buffer_add_byte(out, *next == '\n' ? 'n' : *next);
    }
    buffer_add_byte(out, '"');
}

/* The table and the further label may be NULL. Names can hold dots, so only the two labels
 * together tell tables apart. */
static void add_sample(struct writer *writer, const struct table_status *table, const char *label,
                       const char *text, double value)
{
    struct buffer *out = writer->out;
    if (isnan(value))
        return;
    buffer_add_text(out, writer->name);
    add_label(out, '{', "stream", writer->stream);
    if (table) {
        add_label(out, ',', "database", table->table->db);
        add_label(out, ',', "table", table->name);
    }
    if (label)
        add_label(out, ',', label, text);
    if (isinf(value))
        buffer_add_text(out, "} +Inf\n");
    else
        buffer_printf(out, "} %.15g\n", value);
}

static void add_metric(struct writer *writer, const char *name, double value, const char *help)
{
    declare(writer, name, help);
    add_sample(writer, NULL, NULL, NULL, value);
}

static double seconds(int64_t duration_ms)
{
    return duration_ms == UNKNOWN ? (double)NAN : (double)duration_ms / 1000;
}

static void add_agent(struct writer *writer, const struct figures *figures)
{
    const struct vitals *vitals = figures->vitals;
    declare(writer, "tailrace_build_info", "Always 1, with the program's version.");
    add_sample(writer, NULL, "version", PACKAGE_VERSION, 1);
    add_metric(writer, "tailrace_start_time_seconds", seconds(figures->started_us / 1000),
               "When this agent started, in Unix time.");
    add_metric(writer, "tailrace_healthy", figures->healthy, "1 if /healthz answers 200.");
    add_metric(writer, "tailrace_ready", figures->ready, "1 if /readyz answers 200.");

    enum activity now = vitals->activity;
    declare(writer, "tailrace_agent_state", "1 for what this agent is doing.");
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        add_sample(writer, NULL, "state", activity_name(activity), activity == now);

    add_metric(writer, "tailrace_changes_total", (double)vitals->changes,
               "Changes that this agent has applied or parked.");
    add_metric(writer, "tailrace_commits_total", (double)vitals->commits,
               "Checkpoints that this agent has committed.");
    add_metric(writer, "tailrace_copied_rows_total", (double)vitals->copied_rows,
               "Rows that this agent's copies have read.");
    declare(writer, "tailrace_errors_total", "Failures after which this agent tried again.");
    for (enum setback setback = 0; setback < SETBACK_COUNT; setback++)
        add_sample(writer, NULL, "step", setback_name(setback), (double)vitals->setbacks[setback]);
}

static void add_stream(struct writer *writer, const struct figures *figures)
{
    static const char *const states[] = {"running", "paused", "stopped"};
    const struct status *status = figures->status;
    add_metric(writer, "tailrace_warehouse_up", figures->current,
               "1 if the stream's figures are current, and 0 while its state cannot be read.");
    add_metric(writer, "tailrace_sample_age_seconds", seconds(status ? figures->age_ms : UNKNOWN),
               "Time since the stream's figures were read.");
    add_metric(writer, "tailrace_lag_seconds", seconds(status ? status->lag_ms : UNKNOWN),
               "Time since the streaming tables were last known to equal the source.");

    declare(writer, "tailrace_stream_state", "1 for the stream's state.");
    for (size_t i = 0; status && i < COUNT_OF(states); i++)
        add_sample(writer, NULL, "state", states[i], strcmp(states[i], status->state) == 0);

    declare(writer, "tailrace_problem", "1 for the diagnosis's finding, if there is one.");
    if (figures->diagnosis && figures->diagnosis->check)
        add_sample(writer, NULL, "check", figures->diagnosis->check, 1);
}

static void add_log(struct writer *writer, const struct status *status)
{
    double left_s = NAN;
    double backlog_bytes = NAN;
    if (status && status->log.state == LOG_GONE) {
        left_s = 0;
    } else if (status && status->log.retention.setting) {
        const struct retention *retention = &status->log.retention;
        left_s = retention->expires ? seconds(retention->left_ms) : (double)INFINITY;
        if (status->log.state == LOG_KEPT && retention->backlog_bytes != UNKNOWN)
            backlog_bytes = (double)retention->backlog_bytes;
    }
    int64_t drop_us = status ? status_slot_drop_us(status) : 0;
    if (drop_us) {
        int64_t left_ms = (drop_us - clock_wall_us()) / 1000;
        left_s = left_ms > 0 ? seconds(left_ms) : 0;
    }
    add_metric(writer, "tailrace_log_purge_seconds", left_s,
               "Time until the source may purge log that the stream needs.");
    add_metric(writer, "tailrace_log_backlog_bytes", backlog_bytes,
               "Log at the source after the stream's position.");
}

static void add_slot(struct writer *writer, const struct status *status)
{
    const struct slot_state *slot = status ? &status->log.retention.slot : NULL;
    bool kept = slot && slot->condition == SLOT_KEPT;
    add_metric(writer, "tailrace_slot_retained_bytes",
               kept ? (double)slot->retained_bytes : (double)NAN,
               "WAL that the source keeps for the stream's slot.");
    add_metric(writer, "tailrace_slot_safe_bytes",
               kept && slot->safe_bytes != UNKNOWN ? (double)slot->safe_bytes : (double)NAN,
               "Further WAL after which the source may invalidate the slot.");
    add_metric(writer, "tailrace_slot_max_pause_bytes",
               kept ? (double)status->seen.slot.max_pause_bytes : (double)NAN,
               "Its source.slot.max_pause_wal.");
    add_metric(writer, "tailrace_parked_cleanups",
               status ? (double)status->cleanup_count : (double)NAN,
               "Slots of dropped streams that are yet to be removed.");
}

static void add_journal(struct writer *writer, const struct delivery *delivery)
{
    const struct journal_state *journal = &delivery->journal;
    bool known = delivery->has_journal;
    add_metric(writer, "tailrace_journal_bytes", known ? (double)journal->bytes : (double)NAN,
               "The size of the journal.");
    add_metric(writer, "tailrace_journal_max_bytes",
               known ? (double)journal->max_bytes : (double)NAN, "Its journal.max_size.");
    add_metric(writer, "tailrace_journal_full", known ? (double)journal->full : (double)NAN,
               "1 while capture waits for room in the journal.");
}

static void add_outputs(struct writer *writer, const struct delivery *delivery)
{
    static const char *const metrics[][2] = {
        {"tailrace_output_up", "1 unless the output's last try failed."},
        {"tailrace_output_lag_seconds", "How long its oldest undelivered event has waited."},
        {"tailrace_output_pending_events", "Events in the journal that it has not passed."},
        {"tailrace_output_pending_bytes", "The part of the journal that it has not passed."},
    };
    for (size_t metric = 0; metric < COUNT_OF(metrics); metric++) {
        declare(writer, metrics[metric][0], metrics[metric][1]);
        for (size_t i = 0; i < delivery->journal.output_count; i++) {
            const struct output_state *output = &delivery->journal.outputs[i];
            const double values[COUNT_OF(metrics)] = {
                !output->error, seconds(delivery_lag_ms(delivery, output)),
                (double)output->pending_events, (double)output->pending_bytes};
            add_sample(writer, NULL, "output", output->name, values[metric]);
        }
    }
}

static double table_lag(const struct table_status *table)
{
    return seconds(table->lag_ms);
}

static double table_copies(const struct table_status *table)
{
    return table->table->copies;
}

static double replaced_values(const struct table_status *table)
{
    uint64_t count = table->table->replaced_nuls + table->table->replaced_dates;
    return count ? (double)count : (double)NAN;
}

static double while_copying(const struct table_status *table, double value)
{
    return table->table->state == TABLE_COPYING ? value : (double)NAN;
}

static double copy_rows(const struct table_status *table)
{
    return while_copying(table, (double)table->rows);
}

static double copy_expected_rows(const struct table_status *table)
{
    return while_copying(table, (double)table->expected_rows);
}

static double copy_left(const struct table_status *table)
{
    return while_copying(table, seconds(table->left_ms));
}

static const struct {
    const char *name;
    table_figure *figure;
    const char *help;
} table_metrics[] = {
    {"tailrace_table_lag_seconds", table_lag,
     "Time since the table was last known to equal the source's."},
    {"tailrace_table_copies_total", table_copies, "Copies of the table that were begun."},
    {"tailrace_table_replaced_values_total", replaced_values,
     "NUL characters and impossible dates that were replaced."},
    {"tailrace_copy_rows", copy_rows, "Rows that the table's copy has loaded."},
    {"tailrace_copy_expected_rows", copy_expected_rows, "An estimate of all the copy's rows."},
    {"tailrace_copy_remaining_seconds", copy_left, "An estimate of the time that the copy needs."},
};

static void add_tables(struct writer *writer, const struct status *status)
{
    size_t count = status ? status->table_count : 0;
    size_t in_state[TABLE_DROPPED + 1] = {0};
    declare(writer, "tailrace_table_state", "Always 1, with the table's state.");
    for (size_t i = 0; i < count; i++) {
        enum table_state state = status->tables[i].table->state;
        add_sample(writer, &status->tables[i], "state", table_state_name(state), 1);
        in_state[state]++;
    }
    declare(writer, "tailrace_tables", "The number of tables in each state.");
    for (enum table_state state = 0; status && state < COUNT_OF(in_state); state++)
        add_sample(writer, NULL, "state", table_state_name(state), (double)in_state[state]);

    for (size_t metric = 0; metric < COUNT_OF(table_metrics); metric++) {
        declare(writer, table_metrics[metric].name, table_metrics[metric].help);
        for (size_t i = 0; i < count; i++)
            add_sample(writer, &status->tables[i], NULL, NULL,
                       table_metrics[metric].figure(&status->tables[i]));
    }
}

void metrics_write(const struct figures *figures, struct buffer *out)
{
    struct writer writer = {.out = out, .stream = figures->stream};
    add_stream(&writer, figures);
    add_agent(&writer, figures);
    add_log(&writer, figures->status);
    add_slot(&writer, figures->status);
    const struct delivery none = {0};
    const struct delivery *delivery = figures->status ? &figures->status->delivery : &none;
    add_journal(&writer, delivery);
    add_outputs(&writer, delivery);
    add_tables(&writer, figures->status);
}
