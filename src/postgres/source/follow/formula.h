/* The statement that computes a table's unlogged generated columns for many rows. No I/O.
 *
 * Its parameters are text arrays with an element for each row, as numbered below. It gives a row
 * for each, in order. */
#pragma once

#include "postgres/source/catalog/table.h"

enum {
    FORMULA_WANTED, /* a '0' or '1' for each output */
    FORMULA_UNSENT, /* the same for each input: whether to read it from the table */
    FORMULA_LEAF,   /* the oid of the row's partition or table */
    FORMULA_INPUTS, /* and on: each input's text */
};

/* The columns of the result. */
enum {
    FORMULA_STATE,   /* an enum formula_state */
    FORMULA_OUTPUTS, /* and on: each output's text, if it is wanted */
};

enum formula_state {
    FORMULA_DONE,
    FORMULA_NO_ROW,  /* so the outputs that need an unsent input have no value */
    FORMULA_TOO_NEW, /* the transaction is logged, but others do not see it yet */
    FORMULA_RENAMED, /* the table's name is another's now */
};

struct formula_output {
    size_t column;
    bool *uses; /* for each input */
};

struct formula {
    size_t *inputs; /* indexes into the schema's columns; the key's are among them */
    size_t input_count;
    struct formula_output *outputs;
    size_t output_count;
    const char *sql; /* for rows with no unsent input */
    /* For any rows; NULL if there is no key. Two more parameters follow the arrays: the
     * transaction's id as a bigint, and `table_sql`. */
    const char *lookup_sql;
    const char *table_sql;
};

/* All is in the arena. */
void formula_make(const struct pgs_table *table, struct arena *arena, struct formula *out);
