#include <stdlib.h>

#include "base/mem.h"
#include "cli/output.h"

/* Groups nest as they do in the file. */
static void put_nested(json_t *group, const char *name, json_t *value)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(name, '.')) {
        char *key = mem_printf("%.*s", (int)(dot - name), name);
        if (!json_object_get(group, key))
            json_object_set_new(group, key, json_object());
        group = json_object_get(group, key);
        free(key);
        name = dot + 1;
    }
    json_object_set(group, name, value ? value : json_null());
}

static void print_json(const struct settings *settings)
{
    json_t *result = mem_check(json_object());
    for (size_t i = 0; i < settings->value_count; i++)
        put_nested(result, settings->values[i].name, settings->values[i].shown);
    output_json(result);
}

static void print_value(const char *name, const json_t *value, const char *origin)
{
    char *text = mem_check(json_dumps(value, JSON_ENCODE_ANY));
    output_line("%-23s = %-14s # %s", name, text, origin ? origin : "default");
    free(text);
}

static void print_item(const struct setting_value *list, size_t index, const char *origin)
{
    char *name = mem_printf("%s[%zu]", list->name, index);
    print_value(name, json_array_get(list->shown, index), origin);
    free(name);
}

/* Each rule and each output has a line of its own. */
static void print_text(const struct settings *settings)
{
    for (size_t i = 0; i < settings->value_count; i++) {
        const struct setting_value *value = &settings->values[i];
        if (strcmp(value->name, "rules") == 0 && settings->rules.count)
            for (size_t j = 0; j < settings->rules.count; j++)
                print_item(value, j, settings->rules.items[j].origin);
        else if (strcmp(value->name, "outputs") == 0 && settings->outputs.count)
            for (size_t j = 0; j < settings->outputs.count; j++)
                print_item(value, j, settings->outputs.items[j].origin);
        else if (value->shown)
            print_value(value->name, value->shown, value->origin);
    }
}

static enum exit_status check_config(const struct invocation *invocation)
{
    (invocation->json ? print_json : print_text)(invocation->settings);
    return STATUS_OK;
}

const struct command check_config_command = {
    .name = "check-config",
    .summary = "print the settings in force, secrets hidden",
    .description = "Checks the settings as \"run\" would, and prints each with where it was set.\n"
                   "Secrets are hidden, and no server is contacted.\n",
    .examples = "  tailrace check-config -c tailrace.conf\n"
                "  tailrace check-config -c tailrace.conf --json | jq -r .source.url\n",
    .required = PART_ALL,
    .run = check_config,
};
