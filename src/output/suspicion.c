#include "output/suspicion.h"

#include "shape/doubt.h"

bool suspicion_fits(struct rule rule, const struct view *view)
{
    struct arena arena = {0};
    struct binding binding;
    struct error err;
    rule.table = (struct table_name){"*", "*"};
    bool meant = false;
    if (view->shape && binding_make(&(struct rules){&rule, 1}, view->schema, &(struct lineage){0},
                                    &arena, &binding, &err)) {
        const struct binding *actual = &view->shape->binding;
        for (size_t i = 0; i < view->schema->column_count; i++)
            meant |= (binding_hides(&binding.columns[i]) && !binding_hides(&actual->columns[i])) ||
                     (binding.columns[i].filtered && !actual->columns[i].filtered);
    }
    arena_free(&arena);
    return meant;
}

static bool is_present(const struct viewpoint *viewpoint, struct table_name name)
{
    struct buffer key = {0};
    table_name_key(name, &key);
    bool present = !viewpoint->present || map_get(viewpoint->present, key.bytes, key.size);
    buffer_free(&key);
    return present;
}

/* Among the tables that have gone, or with `of_any` among all. For one that came `late`, also among
 * the partitioned ones. */
static bool has_no_twin(struct view *view, const struct viewpoint *viewpoint, uint64_t sequence,
                        bool of_any, bool late, struct error *err)
{
    size_t at = 0;
    for (const struct era *era; (era = history_next(viewpoint->history, sequence, &at));) {
        struct lineage theirs;
        bool any = of_any || era->gone;
        if ((any || late) &&
            (!lineage_unpack(era->lineage, &view->arena, &theirs, err) ||
             ((any || theirs.partitioned) &&
              !doubt_table(view->shape, &viewpoint->output->rules, era->name, &theirs, err))))
            return false;
    }
    return true;
}

static bool has_own_rule(const struct view *view, const struct rules *rules)
{
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (!filter_has_wildcard(rule->table.table) &&
            binding_applies(rule, view->schema->name, &view->shape->binding.lineage))
            return true;
    return false;
}

/* A rule whose table the output has never met may have the name that this one is yet to get. */
static bool fits_no_idle_rule(const struct view *view, const struct viewpoint *viewpoint,
                              struct error *err)
{
    const struct rules *rules = &viewpoint->output->rules;
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule_is_for_every_table(rule) || !suspicion_fits(*rule, view) ||
            history_has_met(viewpoint->history, rule))
            continue;
        error_set(err, ERROR_TABLE, "it may be %s.%s under another name", rule->table.db,
                  rule->table.table);
        return error_detail(err, "The rule at %s fits it, and has met no table so far.",
                            rule->origin);
    }
    return true;
}

bool suspicion_clears(struct view *view, const struct viewpoint *viewpoint, uint64_t sequence,
                      bool is_new, bool was_suspect, struct error *err)
{
    struct table_name name = view->schema->name;
    struct lineage noted;
    if (!lineage_unpack(view->schema->lineage, &view->arena, &noted, err))
        return false;
    bool is_stranger = was_suspect || (is_new && noted.from_gap) || !is_present(viewpoint, name);
    if (has_own_rule(view, &viewpoint->output->rules) ||
        ((!is_new || has_no_twin(view, viewpoint, sequence, is_stranger, noted.late, err)) &&
         (!is_stranger || fits_no_idle_rule(view, viewpoint, err))))
        return true;
    error_context(err, "%s.%s", name.db, name.table);
    return error_hint(err, "Give it a rule in the output, even one with only its table, or add it "
                           "to the output's exclude_tables; then reload or restart the agent.");
}
