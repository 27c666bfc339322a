/* Every key of an output, and the kinds of output that take it. */
#pragma once

#include "config/table.h"

/* An output as it is written. */
struct output_draft {
    struct output output;
    const char *url_file;
    const char *secret_file;
    int64_t format;
    int64_t max_event_bytes;
    int64_t oversize;
    int64_t concurrency;
    struct patterns tables;
    struct patterns exclude_tables;
    bool copied_rows;
};

/* How a key is read. */
enum output_form {
    FORM_SETTING, /* as its `setting` says */
    FORM_URL,
    FORM_OPS,
    FORM_RULE, /* as in a rule, for every table */
    FORM_RULES,
    FORM_PROPERTIES,
    FORM_PROPERTY_FILES,
};

struct output_key {
    struct setting setting; /* its offset is into struct output_draft */
    enum output_form form;
    unsigned kinds; /* a bit for each enum output_kind that takes it; 0 for all */
};

/* In the order in which they are read. */
extern const struct output_key output_keys[];
extern const size_t output_key_count;

/* The default of max_event_size, by kind. */
extern const char *const output_default_sizes[];
