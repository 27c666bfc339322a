#include "output/exam.h"

#include "model/audit.h"
#include "output/history_file.h"
#include "output/suspicion.h"

enum {
    MAX_MISFITS = 5, /* that are listed for an output */
};

struct exam {
    const struct shape_options *stream;
    const struct source_audit_ops *audit;
    struct source_conn *conn;
    const struct survey *survey;
    struct report *report;

    const struct output *output;
    const char *name; /* of its findings */
    struct history history;
    size_t misfits;
};

bool output_needs_exam(const struct output *output)
{
    for (size_t i = 0; i < output->rules.count; i++)
        if (!rule_is_for_every_table(&output->rules.items[i]))
            return true;
    return false;
}

/* As the journal would get it, for the caller to release. Other checks speak of a table that cannot
 * be read or shaped. */
static struct schema *read_schema(const struct exam *exam, struct table_name name)
{
    struct audited_table found;
    struct error err;
    struct source_audit *audit = exam->audit->open(exam->conn, name, &found, &err);
    if (!audit)
        return NULL;
    struct shape *shape = shape_new(exam->stream, found.schema, &(struct lineage){0}, &err);
    struct schema *schema = shape ? schema_hold(shape->shown) : NULL;
    shape_free(shape);
    exam->audit->close(audit);
    return schema;
}

static bool has_matched(const struct exam *exam, const struct rule *rule)
{
    for (size_t i = 0; i < exam->survey->table_count; i++)
        if (rule_matches(rule, exam->survey->tables[i]))
            return true;
    return history_has_met(&exam->history, rule);
}

static void add_misfit(struct exam *exam, const struct error *cause)
{
    struct report *report = exam->report;
    if (exam->misfits++ < MAX_MISFITS)
        report_add(report, exam->name, FINDING_FAIL,
                   arena_printf(&report->arena, "%s.%s%s", cause->message,
                                *cause->detail ? " " : "", cause->detail),
                   cause->hint)
            ->one_table = true;
}

static void add_stray(struct exam *exam, const struct rule *rule, const struct table_name *meant)
{
    struct arena *arena = &exam->report->arena;
    const char *detail =
        arena_printf(arena, "The rule at %s, for %s.%s, matches no captured table.", rule->origin,
                     rule->table.db, rule->table.table);
    if (meant)
        report_add(exam->report, exam->name, FINDING_FAIL,
                   arena_printf(arena, "%s It would fit %s.%s, which would be sent without it.",
                                detail, meant->db, meant->table),
                   "Correct the rule's table. If that table may be sent as it is, give it a rule "
                   "with only its `table`.");
    else
        report_add(exam->report, exam->name, FINDING_WARN, detail, "Correct the rule's table.");
}

static void examine_rules(struct exam *exam)
{
    const struct rules *rules = &exam->output->rules;
    struct arena *arena = &exam->report->arena;
    bool *strays = arena_new(arena, rules->count, sizeof *strays);
    for (size_t i = 0; i < rules->count; i++)
        strays[i] =
            !rule_is_for_every_table(&rules->items[i]) && !has_matched(exam, &rules->items[i]);
    const struct viewpoint viewpoint = {exam->output, exam->stream->mask_key, &exam->history, NULL};
    for (size_t i = 0; i < exam->survey->table_count; i++) {
        const struct table_name *name = &exam->survey->tables[i];
        struct schema *schema = view_wants(exam->output, *name) ? read_schema(exam, *name) : NULL;
        if (!schema)
            continue;
        struct view *view =
            view_new(&viewpoint, &(struct event){.sequence = UINT64_MAX, .schema = schema});
        if (view->misfit)
            add_misfit(exam, view->misfit);
        for (size_t j = 0; j < rules->count; j++) {
            if (strays[j] && !rules_name(rules, *name) && suspicion_fits(rules->items[j], view)) {
                add_stray(exam, &rules->items[j], name);
                strays[j] = false;
            }
        }
        view_free(view);
        schema_release(schema);
    }
    for (size_t i = 0; i < rules->count; i++)
        if (strays[i])
            add_stray(exam, &rules->items[i], NULL);
}

static void examine_patterns(struct exam *exam, const char *setting,
                             const struct table_name *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool matches = false;
        for (size_t j = 0; !matches && j < exam->survey->table_count; j++)
            matches = filter_covers(patterns[i], exam->survey->tables[j], true);
        if (!matches)
            report_add(exam->report, exam->name, FINDING_WARN,
                       arena_printf(&exam->report->arena,
                                    "%s.%s in its %s matches no captured table.", patterns[i].db,
                                    patterns[i].table, setting),
                       "Correct the name, unless the table is yet to come.");
    }
}

static void examine(struct exam *exam, const char *journal_dir)
{
    const struct output *output = exam->output;
    const struct filter *filter = &output->filter;
    exam->name = arena_printf(&exam->report->arena, "output %s", output->name);
    exam->misfits = 0;
    examine_patterns(exam, "tables", filter->include, filter->include_count);
    examine_patterns(exam, "exclude_tables", filter->exclude, filter->exclude_count);
    if (!output->rules.count)
        return;
    struct error err;
    if (history_load(journal_dir, output->name, 0, &exam->history, &err))
        examine_rules(exam);
    else
        add_misfit(exam, &err);
    history_free(&exam->history);
}

static void list_tables(const struct survey *survey, struct map *present)
{
    struct buffer key = {0};
    map_free(present, NULL);
    for (size_t i = 0; i < survey->table_count; i++) {
        table_name_key(survey->tables[i], &key);
        map_put(present, key.bytes, key.size, present);
    }
    buffer_free(&key);
}

void outputs_examine(const struct outputs *outputs, const char *journal_dir, struct source *source,
                     const struct shape_options *stream, struct stop *stop, struct map *present,
                     struct report *report)
{
    bool selects = false;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        selects |=
            output->rules.count || output->filter.include_count || output->filter.exclude_count;
    }
    if (!selects)
        return;
    struct error err;
    struct survey survey = {0};
    struct exam exam = {.stream = stream,
                        .audit = source->ops->audit,
                        .conn = source->ops->connect(source, stop, &err),
                        .survey = &survey,
                        .report = report};
    if (exam.conn && source->ops->survey(exam.conn, &survey, &err)) {
        list_tables(&survey, present);
        for (exam.output = outputs->items; exam.output < outputs->items + outputs->count;
             exam.output++)
            examine(&exam, journal_dir);
    } else {
        report_add(
            report, "outputs", FINDING_FAIL,
            arena_printf(&report->arena, "Their tables could not be checked: %s.", err.message),
            "Check again once the source answers.")
            ->transient = true;
    }
    if (exam.conn)
        source->ops->close(exam.conn);
    arena_free(&survey.arena);
}
