/* Values out of libconfig's tree. */
#pragma once

#include <libconfig.h>

#include "config/table.h"

/* "FILE:LINE" */
const char *nodes_origin(struct arena *arena, const char *file, const config_setting_t *node);

bool nodes_is_list(const config_setting_t *node);

/* A list's strings, or the parts of one string between its commas. False for anything else. */
bool nodes_strings(struct arena *arena, const config_setting_t *node, struct names *out);

/* The texts of a setting of that kind. False if the node is not what nodes_type_wanted says. */
bool nodes_texts(struct arena *arena, enum setting_kind kind, const config_setting_t *node,
                 struct names *out);
const char *nodes_type_wanted(enum setting_kind kind);
