/* A source table's definition as the warehouse holds it. Pure. */
#pragma once

#include "model/schema.h"

struct layout_column {
    const struct column *source;
    const char *name;
    const char *quoted;
    const char *type;
    bool in_key;
};

struct layout {
    struct arena arena;
    struct schema *schema;
    struct table_name name;
    struct layout_column *columns; /* without the _cdc_ ones */
    size_t column_count;
};

/* Holds a reference to the schema. */
struct layout *layout_new(struct schema *schema);
void layout_free(struct layout *layout);

/* By warehouse name; NULL if there is none. */
const struct layout_column *layout_find(const struct layout *layout, const char *name);

/* The names that were replaced, as a sentence for the caller to free, or NULL. */
char *layout_substitutes(const struct layout *layout);
