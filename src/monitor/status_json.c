#include <math.h>
#include <stdlib.h>

#include "base/mem.h"
#include "model/show.h"
#include "monitor/status.h"

static json_t *seconds(int64_t duration_ms)
{
    return duration_ms == UNKNOWN ? json_null() : json_real((double)duration_ms / 1000);
}

static json_t *count(uint64_t number)
{
    return json_integer((json_int_t)number);
}

static json_t *copy_json(const struct table_status *table)
{
    if (table->table->state != TABLE_COPYING)
        return json_null();
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "phase", copy_phase_name(table->phase),
                     "rows", count(table->rows), "expected_rows", count(table->expected_rows),
                     "percent", count(table->percent), "rows_per_second", count(table->rows_per_s),
                     "seconds_left", seconds(table->left_ms));
}

static json_t *table_json(const struct table_status *status)
{
    const struct table *table = status->table;
    json_t *json = mem_check(json_object());
    json_object_set_new(json, "name", show_string(status->name));
    json_object_set_new(json, "state", show_string(table_state_name(table->state)));
    json_object_set_new(json, "copies", count(table->copies));
    json_object_set_new(json, "error", show_string(table->error));
    json_object_set_new(json, "reason", show_string(table->reason));
    json_object_set_new(json, "target", show_string(table->target));
    json_object_set_new(json, "substitutes", show_string(table->substitutes));
    json_object_set_new(json, "replaced_nuls", count(table->replaced_nuls));
    json_object_set_new(json, "replaced_dates", count(table->replaced_dates));
    json_object_set_new(json, "lag_seconds", seconds(status->lag_ms));
    json_object_set_new(json, "copy", copy_json(status));
    return json;
}

static json_t *agent_json(const struct observation *seen)
{
    if (!seen->inspection.running || !seen->agent_host)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o}", "host", show_string(seen->agent_host), "pid",
                     json_integer(seen->agent_pid), "version", show_string(seen->agent_version),
                     "uptime_seconds", seconds(seen->elected_ms));
}

static json_t *log_json(const struct log_outlook *log)
{
    static const char *const names[] = {
        [LOG_UNANSWERED] = "unknown", [LOG_GONE] = "gone", [LOG_KEPT] = "kept"};
    if (log->state == LOG_NOT_ASKED)
        return json_null();
    bool kept = log->state == LOG_KEPT;
    const struct retention *retention = &log->retention;
    char *error = kept ? NULL : error_text(&log->error);
    json_t *json = mem_check(json_object());
    json_object_set_new(json, "state", show_string(names[log->state]));
    json_object_set_new(json, "expires", kept ? json_boolean(retention->expires) : json_null());
    json_object_set_new(json, "purge_seconds", seconds(kept ? retention->left_ms : UNKNOWN));
    json_object_set_new(json, "backlog_bytes",
                        kept && retention->backlog_bytes != UNKNOWN
                            ? json_integer(retention->backlog_bytes)
                            : json_null());
    json_object_set_new(json, "error", show_string(error));
    free(error);
    return json;
}

static json_t *slot_json(const struct status *status)
{
    const struct slot_terms *terms = &status->seen.slot;
    if (!terms->name)
        return json_null();
    const struct slot_state *slot = &status->log.retention.slot;
    bool kept = status->log.state != LOG_UNANSWERED && slot->condition == SLOT_KEPT;
    int64_t drop_us = status_slot_drop_us(status);
    struct arena arena = {0};
    json_t *json = json_pack("{s:o, s:s, s:o, s:o, s:o, s:I}", "name", show_string(terms->name),
                             "state", status_slot_state(status), "retained_bytes",
                             kept ? json_integer(slot->retained_bytes) : json_null(), "safe_bytes",
                             kept && slot->safe_bytes != UNKNOWN ? json_integer(slot->safe_bytes)
                                                                 : json_null(),
                             "drop_at", show_string(drop_us ? show_time(&arena, drop_us) : NULL),
                             "max_pause_bytes", (json_int_t)terms->max_pause_bytes);
    arena_free(&arena);
    return json;
}

json_t *status_json(const struct status *status)
{
    json_t *tables = mem_check(json_array());
    for (size_t i = 0; i < status->table_count; i++)
        json_array_append_new(tables, table_json(&status->tables[i]));
    json_t *json = mem_check(json_object());
    json_object_set_new(json, "stream", show_string(status->stream));
    json_object_set_new(json, "state", show_string(status->state));
    json_object_set_new(json, "paused_since", show_string(status->paused_since));
    json_object_set_new(json, "position", show_string(status->position));
    json_object_set_new(json, "lag_seconds", seconds(status->lag_ms));
    json_object_set_new(json, "changes", count(status->changes));
    json_object_set_new(json, "changes_per_second",
                        json_real(round(100 * status->changes_per_s) / 100));
    json_object_set_new(json, "waiting_for", show_string(status->waiting_for));
    json_object_set_new(json, "agent", agent_json(&status->seen));
    json_object_set_new(json, "log", log_json(&status->log));
    json_object_set_new(json, "slot", slot_json(status));
    json_object_set_new(json, "parked_cleanups", count(status->cleanup_count));
    delivery_add_json(&status->delivery, json);
    json_object_set_new(json, "tables", tables);
    return json;
}
