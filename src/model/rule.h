/* What the settings ask to be done to a table: its mode, columns, masks, rows and name. */
#pragma once

#include "model/names.h"
#include "model/schema.h"

enum step {
    STEP_TRIM,
    STEP_LOWER,
    STEP_HASH,
    STEP_NULL,
    STEP_REDACT,
    STEP_LAST4,
};

/* As the settings spell them. Each ends with NULL. */
extern const char *const table_mode_names[];
extern const char *const step_names[];

struct column_steps {
    const char *column;
    enum step *steps; /* in order, clean-ups first; at least one */
    size_t step_count;
    const char *respelled; /* NULL, or how some of the steps named it, in another letter case */
};

/* Column names are found with schema_find_column. A zeroed rule changes nothing. */
struct rule {
    struct table_name table; /* a pattern */
    const char *origin;      /* "FILE:LINE" */
    bool has_mode;           /* the rule names its mode */
    enum table_mode mode;
    int64_t history_keep_ms; /* 0 for ever */
    struct names exclude;
    struct names columns;       /* none means all */
    struct column_steps *masks; /* at most one for a column */
    size_t mask_count;
    const char *where;  /* or NULL */
    const char *target; /* "table" or "schema.table", with placeholders; or NULL */
};

struct rules {
    struct rule *items;
    size_t count;
};

/* In any letter case, so that no spelling of a name loses a mask. Every rule that matches a table
 * applies its columns, masks and filter; see shape/binding.h. */
bool rule_matches(const struct rule *rule, struct table_name name);

/* Whether a rule matches the table by its name, and not by a wildcard. */
bool rules_name(const struct rules *rules, struct table_name name);

/* What only one rule can decide: the mode with its history_keep, and the target, each from the most
 * specific rule that sets it. The other fields are zero. */
struct rule rules_choose(const struct rules *rules, struct table_name name);

/* Whether a table may become a mirror, which erases its past: only by a rule that says so. If not,
 * ERROR_USAGE with the remedy. */
MUST_CHECK bool rules_allow_mirror(const struct rules *rules, struct table_name name,
                                   enum table_mode was, struct error *err);

/* The table's name in the warehouse: the rule's target, and for what that leaves open `schema`
 * and the source's name. {stream}, {db} and {table} are filled in. */
struct table_name rule_target(const struct rule *rule, const char *schema, const char *stream,
                              struct table_name name, struct arena *arena);
