/* Runs the checks in order, and adds what the first finding affects. */
#include "monitor/diagnosis.h"

#include "base/mem.h"
#include "model/show.h"
#include "monitor/diagnosis_checks.h"

void examination_run(struct examination *exam, struct source *source, struct sink *sink,
                     struct stop *stop)
{
    examination_free(exam);
    exam->source.brief = exam->sink.brief = true;
    if (source)
        source->ops->check(source, stop, &exam->source);
    if (sink)
        sink->ops->check(sink, stop, &exam->sink);
}

void examination_free(struct examination *exam)
{
    report_free(&exam->source);
    report_free(&exam->sink);
    *exam = (struct examination){0};
}

static bool is_affected(const struct inquest *inquest, const struct table *table)
{
    if (inquest->no_tables)
        return false;
    if (inquest->only_failed)
        return table->state == TABLE_FAILED;
    return inquest->only_id ? table->id == inquest->only_id : table->state != TABLE_DROPPED;
}

/* The finding stands even if the views cannot be listed. */
static void add_affected(const struct inquest *inquest)
{
    const struct symptoms *symptoms = inquest->symptoms;
    const struct status *status = symptoms->status;
    struct diagnosis *out = inquest->out;
    uint64_t *ids = arena_new(&out->arena, status->table_count + 1, sizeof *ids);
    out->tables = (const char **)arena_new(&out->arena, status->table_count + 1, sizeof(char *));
    for (size_t i = 0; i < status->table_count; i++) {
        if (!is_affected(inquest, status->tables[i].table))
            continue;
        ids[out->table_count] = status->tables[i].table->id;
        out->tables[out->table_count++] = arena_strdup(&out->arena, status->tables[i].name);
    }
    struct error err;
    if (out->table_count && symptoms->conn && !out->conn_failed &&
        !symptoms->sink->ops->report->views(symptoms->conn, ids, out->table_count, &out->arena,
                                            &out->views, &out->view_count, &err))
        out->conn_failed = err.kind != ERROR_BUSY;
}

static void sum_up_health(const struct status *status, struct diagnosis *out)
{
    const struct checkpoint *checkpoint = &status->seen.inspection.checkpoint;
    size_t streaming = checkpoint_count(checkpoint, TABLE_STREAMING);
    size_t copying = checkpoint_count(checkpoint, TABLE_COPYING);
    out->summary = "Nothing is wrong.";
    out->detail = arena_printf(
        &out->arena, "The lag is %s, with %zu table%s streaming%s.",
        status_lag_text(&out->arena, status->lag_ms), streaming, show_plural(streaming),
        copying ? arena_printf(&out->arena, " and %zu copying", copying) : "");
}

void diagnosis_make(const struct symptoms *symptoms, struct diagnosis *out)
{
    *out = (struct diagnosis){0};
    struct inquest inquest = {.symptoms = symptoms, .out = out, .arena = &out->arena};
    for (const struct diagnosis_check *check = diagnosis_checks; check->name; check++) {
        if ((check->needs_status && !symptoms->status) || !check->finds(&inquest))
            continue;
        bool is_local = strcmp(check->name, "warehouse") == 0 && !sink_keeps_rows(symptoms->sink);
        out->check = is_local ? "journal" : check->name;
        if (symptoms->status)
            add_affected(&inquest);
        return;
    }
    if (symptoms->status)
        sum_up_health(symptoms->status, out);
}

static json_t *names_json(const char *const *names, size_t count)
{
    json_t *json = mem_check(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(json, show_string(names[i]));
    return json;
}

json_t *diagnosis_json(const struct diagnosis *diagnosis)
{
    json_t *json = mem_check(json_object());
    json_object_set_new(json, "ok", json_boolean(!diagnosis->check));
    json_object_set_new(json, "check", show_string(diagnosis->check));
    json_object_set_new(json, "summary", show_string(diagnosis->summary));
    json_object_set_new(json, "detail", show_string(diagnosis->detail));
    json_object_set_new(json, "where", show_string(diagnosis->where));
    json_object_set_new(json, "fix", show_string(diagnosis->fix));
    json_object_set_new(json, "tables", names_json(diagnosis->tables, diagnosis->table_count));
    json_object_set_new(json, "views", names_json(diagnosis->views, diagnosis->view_count));
    return json;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    arena_free(&diagnosis->arena);
    *diagnosis = (struct diagnosis){0};
}
