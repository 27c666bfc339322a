/* What a change to one table's row does to the followed tables below it. No I/O. */
#pragma once

#include "model/record.h"
#include "mysql/log/registry.h"

/* A followed table whose part in a cascade cannot be performed. */
struct casualty {
    struct followed *table;
    const char *reason;
};

/* One action of one foreign key, and all that it sets off. */
struct outcome {
    struct followed **tables; /* where it is performed: none, or the key's own table first */
    size_t table_count;
    struct reach *reach;
    size_t reach_count;
    struct casualty *casualties;
    size_t casualty_count;
};

/* A foreign key that refers to the table. */
struct effect {
    size_t foreign_key;     /* an index into its own table's schema */
    size_t *parent_columns; /* NULL unless the parent's definition has them all */
    size_t column_count;
    struct outcome on_delete;
    struct outcome on_update;
};

/* Borrows from the heirs' schemas. A zeroed struct is empty. */
struct effects {
    struct arena arena;
    struct schema *parent;
    struct effect *keys;
    size_t key_count;
};

/* Fills an empty struct. `heirs` are the followed tables that cascades from `parent` may reach,
 * and there is at least one. Any other table counts as not followed. */
void effects_find(struct effects *out, struct table_name parent, struct followed *const *heirs,
                  size_t heir_count, unsigned server_version);
