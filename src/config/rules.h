/* The `rules` setting: a list of groups, which only the file can give. */
#pragma once

#include <jansson.h>
#include <libconfig.h>

#include "model/rule.h"

enum rules_owner {
    RULES_OF_STREAM,
    RULES_OF_OUTPUT, /* they choose columns, masks and rows, and no more */
};

/* Returns the rules to show. NULL and ERROR_USAGE, naming the file and line, for a bad one. */
json_t *rules_read(struct arena *arena, const char *file, const config_setting_t *list,
                   enum rules_owner owner, struct rules *out, struct error *err);

/* Reads one key of a rule, whose name the caller has checked. */
json_t *rules_read_key(struct arena *arena, const config_setting_t *node, struct rule *rule,
                       struct error *err);
