/* Follows one row through a run of a table's changes, and writes the run again without it. Pure. */
#pragma once

#include "model/erasure.h"
#include "model/record.h"

/* Gives the value that a sink has in a column of the schema, for a text as the source has it. */
typedef bool value_parser(void *context, struct schema *schema, size_t column, const char *text,
                          struct arena *arena, struct value *out, struct error *err);

/* A row, as a person names it. */
struct row_name {
    const char **columns;
    const char **texts;
    size_t count;
    value_parser *parse;
    void *context;
    size_t *key_parts; /* see row_name_follow_key; or NULL */
};

/* Whether the columns are the schema's key, in any order. */
bool row_name_is_key(const struct row_name *name, const struct schema *schema);

/* Whether the value is that of the match's column `index`. Equal numbers are, however spelled. */
bool row_match_has(const struct row_match *match, size_t index, struct value value);

/* A column that it gives twice, or NULL. Accepts a NULL schema. */
const char *row_name_repeated(const struct row_name *name, const struct schema *schema);

/* For schemas that differ only by RECORD_ALTERs, which keep the key but may rename its columns: if
 * the columns are this one's key, they mean the same parts of any schema's key from now on. */
void row_name_follow_key(struct row_name *name, const struct schema *schema, struct arena *arena);

/* ERROR_USAGE if the schema lacks a column, or a text does not fit its column. The match borrows
 * the schema. */
MUST_CHECK bool row_name_match(const struct row_name *name, struct schema *schema,
                               struct arena *arena, struct row_match *out, struct error *err);

enum fate {
    FATE_UNTOUCHED,
    FATE_PRESENT,
    FATE_GONE,
};

struct trace {
    struct arena arena;
    const struct row_name *name;
    uint64_t epoch;
    struct row_match match; /* under the schema that the changes so far have led to */
    enum fate fate;
    uint64_t changes; /* of the row */
    bool cascaded;    /* a cascade may have changed the row, or passed through it */
    bool needed;      /* other rows' values depend on its changes, or they cannot be told apart */
};

/* With a NULL schema, any change of the epoch makes the row `needed`. Free it either way. */
MUST_CHECK bool trace_start(struct trace *trace, const struct row_name *name, uint64_t epoch,
                            struct schema *schema, struct error *err);
void trace_free(struct trace *trace);

/* Takes the next record, of any table, and tells whether it is a change of the row. */
MUST_CHECK bool trace_step(struct trace *trace, const struct record *record, bool *touches,
                           struct error *err);

/* What such a change does to another key, as a record that borrows from it. False if nothing. */
bool trace_remainder(const struct trace *trace, const struct record *record, struct record *out);

/* The row's deletion, with no value but its key. It borrows from the trace. */
struct record trace_deletion(struct trace *trace);
