#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cli/output.h"
#include "cli/servers.h"

struct status {
    struct arena arena;
    const char *stream;
    struct inspection seen;
    char *position; /* as people know it, or NULL */
    int64_t lag_ms; /* -1 if it is not known */
};

static const char *stream_state(const struct status *status)
{
    return status->seen.running ? "running" : "stopped";
}

static json_t *table_json(struct arena *arena, const struct table *table)
{
    json_t *json = mem_check(json_object());
    json_object_set_new(json, "name",
                        output_string(output_table_name(arena, table_name_of(table))));
    json_object_set_new(json, "state", output_string(table_state_name(table->state)));
    json_object_set_new(json, "copies", json_integer(table->copies));
    json_object_set_new(json, "error", output_string(table->error));
    json_object_set_new(json, "reason", output_string(table->reason));
    json_object_set_new(json, "target", output_string(table->target));
    json_object_set_new(json, "substitutes", output_string(table->substitutes));
    json_object_set_new(json, "replaced_nuls", json_integer((json_int_t)table->replaced_nuls));
    json_object_set_new(json, "replaced_dates", json_integer((json_int_t)table->replaced_dates));
    return json;
}

static void print_json(struct status *status)
{
    const struct checkpoint *checkpoint = &status->seen.checkpoint;
    json_t *tables = mem_check(json_array());
    for (size_t i = 0; i < checkpoint->table_count; i++)
        json_array_append_new(tables, table_json(&status->arena, checkpoint->tables[i]));
    json_t *lag = status->lag_ms < 0 ? json_null() : json_real((double)status->lag_ms / 1000);
    output_json(json_pack("{s:s, s:s, s:o, s:o, s:o}", "stream", status->stream, "state",
                          stream_state(status), "position", output_string(status->position),
                          "lag_seconds", lag, "tables", tables));
}

/* The name comes last, so that its width, which depends on the terminal, moves no column. */
static void print_table(struct arena *arena, const struct table *table)
{
    const char *indent = "                     ";
    output_line("%-9s  %6" PRIu32 "  %s", table_state_name(table->state), table->copies,
                output_table_name(arena, table_name_of(table)));
    if (table->error)
        output_line("%serror: %s", indent, table->error);
    if (table->reason && (table->state == TABLE_COPYING || table->copies > 1))
        output_line("%sreason for the last copy: %s", indent, table->reason);
    if (table->substitutes)
        output_line("%snames: %s", indent, table->substitutes);
    if (table->replaced_nuls)
        output_line("%sNUL characters replaced: %" PRIu64, indent, table->replaced_nuls);
    if (table->replaced_dates)
        output_line("%simpossible dates replaced: %" PRIu64, indent, table->replaced_dates);
}

static void print_text(struct status *status)
{
    const struct checkpoint *checkpoint = &status->seen.checkpoint;
    output_line("stream    %s", status->stream);
    output_line("state     %s%s", stream_state(status),
                status->seen.exists ? "" : " (it has never run in this warehouse)");
    if (status->position)
        output_line("position  %s", status->position);
    if (status->lag_ms >= 60000)
        output_line("lag       %s", output_duration(&status->arena, status->lag_ms / 1000));
    else if (status->lag_ms >= 0)
        output_line("lag       %.1fs", (double)status->lag_ms / 1000);
    if (checkpoint->table_count > 0) {
        output_line("%s", "");
        output_line("STATE      COPIES  TABLE");
    }
    for (size_t i = 0; i < checkpoint->table_count; i++)
        print_table(&status->arena, checkpoint->tables[i]);
}

static int by_name(const void *left, const void *right)
{
    const struct table *a = *(struct table *const *)left;
    const struct table *b = *(struct table *const *)right;
    int order = strcmp(a->db, b->db);
    return order ? order : strcmp(a->name, b->name);
}

static bool gather(const struct servers *servers, struct status *status, struct error *err)
{
    const struct sink_ops *ops = servers->sink->ops;
    struct sink_conn *conn = ops->connect(servers->sink, NULL, err);
    if (!conn)
        return false;
    bool ok = ops->inspect(conn, &status->seen, err);
    ops->close(conn);
    if (!ok)
        return false;

    struct checkpoint *checkpoint = &status->seen.checkpoint;
    if (checkpoint->table_count > 1)
        qsort((void *)checkpoint->tables, checkpoint->table_count, sizeof(struct table *), by_name);
    if (checkpoint->position)
        status->position = servers->source->ops->describe(checkpoint->position);
    if (checkpoint->source_us > 0) {
        int64_t lag_us = clock_wall_us() - checkpoint->source_us;
        status->lag_ms = lag_us > 0 ? lag_us / 1000 : 0;
    }
    return true;
}

static enum exit_status show_status(const struct invocation *invocation)
{
    struct error err;
    struct servers servers;
    struct status status = {.stream = invocation->settings->stream, .lag_ms = -1};
    servers_open(&servers, invocation->settings);
    bool ok = gather(&servers, &status, &err);
    servers_close(&servers);
    if (ok)
        (invocation->json ? print_json : print_text)(&status);
    free(status.position);
    checkpoint_free(&status.seen.checkpoint);
    arena_free(&status.arena);
    return ok ? STATUS_OK : output_failure(&err);
}

const struct command status_command = {
    .name = "status",
    .summary = "show the stream's position, lag and tables",
    .description = "Shows the stream's state, position and lag, and the state of each table.\n"
                   "It reads only the warehouse, so it works while the agent or the source is\n"
                   "down.\n",
    .examples = "  tailrace status -c tailrace.conf\n"
                "  tailrace status --warehouse postgresql://loader@dw/analytics --json\n",
    .required = PART_WAREHOUSE,
    .run = show_status,
};
