/* What the settings make of one definition of a table, and of its rows. No I/O but a warning.
 * A shape is used by one thread at a time. */
#pragma once

#include "shape/binding.h"

/* Borrowed for as long as any shape lives. */
struct shape_options {
    struct rules rules;
    struct rules
        followed;  /* are applied later, and need their tables' former names in the lineage */
    bool has_file; /* flags and variables alone can give no rules */
    struct span mask_key;
    const char *stream;
    const char *schema; /* see rule_target */
    bool lower;
    bool booleans;
    bool committed_at;
};

#define SHAPE_NOWHERE SIZE_MAX

struct shape {
    struct arena arena;
    struct schema *raw;
    struct schema *shown; /* `raw` itself if the settings change nothing */
    struct binding binding;
    size_t *sources;      /* for each shown column, its place in `raw` */
    size_t *places;       /* for each raw column, its place in `shown`, or SHAPE_NOWHERE */
    size_t *foreign_keys; /* the same for each raw foreign key */
    bool changes_rows;
    bool hides_key;

    bool lost; /* for a log: the table is to be copied again, so its rows go no further */
    struct masker *masker;
    bool *warned; /* for each raw column, of a boolean that was neither 0 nor 1 */
};

/* Whether the options leave every table as it is. */
bool shape_options_are_plain(const struct shape_options *options);

/* NULL and ERROR_TABLE if the rules do not fit the table. */
struct shape *shape_new(const struct shape_options *options, struct schema *raw,
                        const struct lineage *past, struct error *err);

/* The shape that today's options give a schema that some shape has shown. */
struct shape *shape_again(const struct shape_options *options, struct schema *shown,
                          struct error *err);
void shape_free(struct shape *shape); /* accepts NULL */

/* Why rows that were stored with this schema are not what the shape gives, or NULL. */
const char *shape_outdates(const struct shape *shape, const struct schema *stored);

enum where_verdict shape_test(const struct shape *shape, const struct value *raw);

/* The value of a raw column that is shown. It borrows from `value` or from the arena. */
struct value shape_cell(struct shape *shape, size_t column, struct value value,
                        struct arena *arena);

/* The shown row, whatever the filter says. With `only_key`, its other values are absent. */
struct value *shape_row(struct shape *shape, const struct value *raw, bool only_key,
                        struct arena *arena);

/* What a sink holds in a column of a stored schema where the source has `text`; see text.h.
 * Fails with ERROR_USAGE if that is no value of the column, if the options mask it otherwise,
 * or if its mask would let the result stand for unrelated values too. */
MUST_CHECK bool shape_value(const struct shape_options *options, struct schema *stored,
                            size_t column, const char *text, struct arena *arena, struct value *out,
                            struct error *err);
