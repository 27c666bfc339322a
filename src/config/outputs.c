#include "config/outputs.h"

#include <strings.h>

#include "base/mem.h"
#include "base/text.h"
#include "config/assign.h"
#include "config/destination.h"
#include "config/nearest.h"
#include "config/nodes.h"
#include "config/output_table.h"
#include "config/password.h"
#include "config/properties.h"
#include "config/rules.h"
#include "config/values.h"
#include "model/event.h"

#define EXAMPLE "outputs = ( { name = \"bus\"; url = \"kafka://k1:9092\"; } );"

enum {
    MAX_OUTPUTS = 64,
    MAX_AWS_BYTES = 1 << 20,
};

struct reading {
    const struct outputs_context *context;
    struct arena *arena;
    const config_setting_t *group;
    struct output_draft draft;
    struct rule rule; /* from the keys that are for every table */
    json_t *shown;
};

static const char *origin_of(const struct reading *reading, const config_setting_t *node)
{
    return nodes_origin(reading->arena, reading->context->file, node);
}

static const config_setting_t *member(const struct reading *reading, const char *name)
{
    return config_setting_get_member(reading->group, name);
}

/* Returns false. */
static bool blame(const struct reading *reading, const char *name, struct error *err)
{
    return error_context(err, "%s: bad value for an output's %s",
                         origin_of(reading, member(reading, name)), name);
}

static json_t *read_ops(struct reading *reading, const config_setting_t *node, struct error *err)
{
    struct names given;
    if (!nodes_strings(reading->arena, node, &given) || given.count == 0) {
        error_set(err, ERROR_USAGE, "it must be a list, such as [ \"c\", \"u\", \"d\" ]");
        return NULL;
    }
    json_t *shown = mem_check(json_array());
    reading->draft.output.ops = 0;
    for (size_t i = 0; i < given.count; i++) {
        int64_t op = 0;
        const char *text = values_text(reading->arena, given.items[i], err);
        json_t *name = text ? values_choice(reading->arena, event_op_names, text, &op, err) : NULL;
        if (!name) {
            error_hint(err, "They are r for a copied row, c insert, u update, d delete, t "
                            "truncate, s schema change and n notice.");
            json_decref(shown);
            return NULL;
        }
        json_array_append_new(shown, name);
        reading->draft.output.ops |= 1U << (unsigned)op;
    }
    return shown;
}

static json_t *read_setting(struct reading *reading, const struct setting *setting,
                            struct names texts, struct error *err)
{
    struct assignment assignment = {.setting = setting,
                                    .texts = texts.items,
                                    .text_count = texts.count,
                                    .directory = reading->context->directory};
    return assignment_parse(reading->arena, &assignment, &reading->draft, err);
}

static json_t *read_value(struct reading *reading, const struct output_key *key,
                          const config_setting_t *node, struct error *err)
{
    struct arena *arena = reading->arena;
    struct output *output = &reading->draft.output;
    struct names texts;
    switch (key->form) {
    case FORM_OPS:
        return read_ops(reading, node, err);
    case FORM_RULE:
        reading->rule.origin = output->origin;
        return rules_read_key(arena, node, &reading->rule, err);
    case FORM_RULES:
        return rules_read(arena, reading->context->file, node, RULES_OF_OUTPUT, &output->rules,
                          err);
    case FORM_PROPERTIES:
    case FORM_PROPERTY_FILES:
        return properties_read(reading->context, node, key->form == FORM_PROPERTY_FILES, output,
                               err);
    default:
        break;
    }
    if (!nodes_texts(arena, key->setting.kind, node, &texts)) {
        error_set(err, ERROR_USAGE, "it must be %s", nodes_type_wanted(key->setting.kind));
        return NULL;
    }
    if (key->form == FORM_SETTING)
        return read_setting(reading, &key->setting, texts, err);
    const char *url = values_text(arena, texts.items[0], err);
    return url ? destination_parse(arena, url, output, err) : NULL;
}

static bool check_keys(const struct reading *reading, struct error *err)
{
    static const char *const synonyms[][2] = {
        {"filter", "where"},       {"include", "columns"},
        {"brokers", "url"},        {"arn", "url"},
        {"type", "url"},           {"snapshot", "copied_rows"},
        {"secret", "secret_file"}, {"exclude_columns", "exclude"}};
    for (unsigned i = 0; i < (unsigned)config_setting_length(reading->group); i++) {
        const config_setting_t *node = config_setting_get_elem(reading->group, i);
        struct nearest nearest = {.typed = config_setting_name(node)};
        for (size_t j = 0; j < output_key_count; j++)
            nearest_offer(&nearest, output_keys[j].setting.name);
        if (nearest.best && strcmp(nearest.best, nearest.typed) == 0)
            continue;
        for (size_t j = 0; j < COUNT_OF(synonyms); j++)
            nearest_offer_as(&nearest, synonyms[j][0], synonyms[j][1]);
        error_set(err, ERROR_USAGE, "%s: unknown setting \"%.100s\" in an output",
                  origin_of(reading, node), nearest.typed);
        return error_hint(err, "Did you mean \"%s\"?", nearest.best);
    }
    return true;
}

static bool read_keys(struct reading *reading, struct error *err)
{
    for (const struct output_key *key = output_keys; key < output_keys + output_key_count; key++) {
        const config_setting_t *node = member(reading, key->setting.name);
        if (!node)
            continue;
        json_t *value = read_value(reading, key, node, err);
        if (!value)
            return key->form != FORM_RULES && blame(reading, key->setting.name, err);
        json_object_set_new(reading->shown, key->setting.name, value);
    }
    const struct output *output = &reading->draft.output;
    if (output->name && !output->url != !reading->draft.url_file)
        return true;
    error_set(err, ERROR_USAGE, "%s: an output needs a name, and either url or url_file",
              output->origin);
    return error_hint(err, "Write " EXAMPLE);
}

static bool read_secrets(struct reading *reading, struct error *err)
{
    struct output_draft *draft = &reading->draft;
    if (draft->url_file) {
        const char *url = values_url_file(reading->arena, draft->url_file, err);
        json_t *shown = url ? destination_parse(reading->arena, url, &draft->output, err) : NULL;
        if (!shown)
            return blame(reading, "url_file", err);
        json_decref(shown);
    }
    if (draft->secret_file) {
        const char *secret = password_read(reading->arena, draft->secret_file, err);
        if (!secret)
            return blame(reading, "secret_file", err);
        draft->output.secret = text_span(secret);
    }
    return true;
}

/* Refuses the keys of other kinds, and gives its own their defaults. */
static bool fit_to_kind(struct reading *reading, struct error *err)
{
    const struct output_draft *draft = &reading->draft;
    for (const struct output_key *key = output_keys; key < output_keys + output_key_count; key++) {
        const char *name = key->setting.name;
        const config_setting_t *node = member(reading, name);
        bool fits = !key->kinds || (key->kinds & 1U << draft->output.kind);
        if (node && !fits) {
            error_set(err, ERROR_USAGE, "%s: %s has no meaning for output \"%s\", of kind %s",
                      origin_of(reading, node), name, draft->output.name,
                      output_kind_names[draft->output.kind]);
            return error_hint(err, "Leave it out, or correct the output's url.");
        }
        const char *fallback = key->setting.offset == offsetof(struct output_draft, max_event_bytes)
                                   ? output_default_sizes[draft->output.kind]
                                   : key->setting.fallback;
        if (!node && fits && fallback)
            json_object_set_new(
                reading->shown, name,
                mem_check(read_setting(reading, &key->setting, (struct names){&fallback, 1}, err)));
    }
    return true;
}

static bool check_size(const struct reading *reading, struct error *err)
{
    enum output_kind kind = reading->draft.output.kind;
    if ((kind != OUTPUT_SNS && kind != OUTPUT_SQS) ||
        reading->draft.max_event_bytes <= MAX_AWS_BYTES)
        return true;
    error_set(err, ERROR_USAGE, "SNS and SQS take at most 1MB");
    error_hint(err, "For larger events, set oversize = \"key_only\".");
    return blame(reading, "max_event_size", err);
}

static bool settle_ops(struct reading *reading, struct error *err)
{
    const unsigned copied = 1U << EVENT_COPIED;
    struct output *output = &reading->draft.output;
    if (!member(reading, "copied_rows"))
        return true;
    if (!reading->draft.copied_rows && member(reading, "ops") && (output->ops & copied)) {
        error_set(err, ERROR_USAGE, "it is false, but ops asks for copied rows with \"r\"");
        error_hint(err, "Keep only one of them.");
        return blame(reading, "copied_rows", err);
    }
    output->ops = reading->draft.copied_rows ? output->ops | copied : output->ops & ~copied;
    return true;
}

static struct output finish(struct reading *reading)
{
    const struct output_draft *draft = &reading->draft;
    struct output output = draft->output;
    output.format = (enum format)draft->format;
    output.max_event_bytes = (uint64_t)draft->max_event_bytes;
    output.oversize = (enum oversize_policy)draft->oversize;
    output.concurrency = (unsigned)draft->concurrency;
    output.filter = (struct filter){draft->tables.items, draft->tables.count,
                                    draft->exclude_tables.items, draft->exclude_tables.count, NULL};
    if (reading->rule.origin) {
        struct rule *all = arena_new(reading->arena, output.rules.count + 1, sizeof *all);
        all[0] = reading->rule;
        for (size_t i = 0; i < output.rules.count; i++)
            all[i + 1] = output.rules.items[i];
        output.rules = (struct rules){all, output.rules.count + 1};
    }
    return output;
}

static bool read_output(const struct outputs_context *context, const config_setting_t *group,
                        struct output *out, json_t *shown, struct error *err)
{
    struct reading reading = {.context = context,
                              .arena = context->arena,
                              .group = group,
                              .draft.output.ops = (1U << EVENT_OP_COUNT) - 1,
                              .rule.table = {"*", "*"},
                              .shown = shown};
    struct output *output = &reading.draft.output;
    output->origin = origin_of(&reading, group);
    if (!config_setting_is_group(group)) {
        error_set(err, ERROR_USAGE, "%s: an output must be a group", output->origin);
        return error_hint(err, "Write " EXAMPLE);
    }
    bool ok = check_keys(&reading, err) && read_keys(&reading, err) &&
              (!context->reads_secrets || read_secrets(&reading, err)) &&
              (!output->url || fit_to_kind(&reading, err)) && check_size(&reading, err) &&
              settle_ops(&reading, err);
    *out = finish(&reading);
    return ok;
}

/* In any letter case, since a name is also a file's. */
static bool check_distinct(const struct output *first, const struct output *last, struct error *err)
{
    for (const struct output *other = first; other < last; other++) {
        if (strcasecmp(other->name, last->name) == 0) {
            error_set(err, ERROR_USAGE, "%s: there is an output \"%s\" at %s already", last->origin,
                      other->name, other->origin);
            return error_hint(err, "Give each output a name of its own.");
        }
    }
    return true;
}

static struct rules gather_table_rules(struct arena *arena, const struct outputs *outputs)
{
    size_t most = 0;
    for (size_t i = 0; i < outputs->count; i++)
        most += outputs->items[i].rules.count;
    struct rules all = {.items = arena_new(arena, most, sizeof *all.items)};
    for (size_t i = 0; i < outputs->count; i++) {
        const struct rules *rules = &outputs->items[i].rules;
        for (size_t j = 0; j < rules->count; j++)
            if (!rule_is_for_every_table(&rules->items[j]))
                all.items[all.count++] = rules->items[j];
    }
    return all;
}

json_t *outputs_read(const struct outputs_context *context, const config_setting_t *list,
                     struct outputs *out, struct error *err)
{
    size_t count = (size_t)config_setting_length(list);
    if (!nodes_is_list(list) || count > MAX_OUTPUTS) {
        error_set(err, ERROR_USAGE, "%s: outputs must be a list of at most %d groups",
                  nodes_origin(context->arena, context->file, list), MAX_OUTPUTS);
        error_hint(err, "Write " EXAMPLE);
        return NULL;
    }
    *out = (struct outputs){.items = arena_new(context->arena, count, sizeof *out->items),
                            .count = count};
    json_t *all = mem_check(json_array());
    for (unsigned i = 0; i < count; i++) {
        json_t *shown = mem_check(json_object());
        json_array_append_new(all, shown);
        if (!read_output(context, config_setting_get_elem(list, i), &out->items[i], shown, err) ||
            !check_distinct(out->items, &out->items[i], err)) {
            json_decref(all);
            return NULL;
        }
    }
    out->table_rules = gather_table_rules(context->arena, out);
    return all;
}
