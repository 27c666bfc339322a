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

/* How a table's rows are found. */
enum lookup {
    LOOKUP_PRIMARY_KEY,
    LOOKUP_HASHED_KEY, /* unfit for a btree: by an index on the key's hash, which is not unique */
    LOOKUP_MULTISET,   /* no key: by an index on the row's hash */
};

struct layout {
    struct arena arena;
    struct schema *schema;
    struct table_name name;
    struct layout_column *columns; /* without the _cdc_ ones */
    size_t column_count;
    bool has_native; /* a column of TYPE_NATIVE */
    enum lookup lookup;
    size_t *indexed; /* the columns in the primary key or in the hash, in its order */
    size_t indexed_count;
};

/* Holds a reference to the schema. */
struct layout *layout_new(struct schema *schema);
void layout_free(struct layout *layout);

/* By warehouse name; NULL if there is none. */
const struct layout_column *layout_find(const struct layout *layout, const char *name);

/* The column of `from` that a new copy's column continues: the one with its name at the source, or
 * else in the warehouse. NULL if it is new. */
const struct layout_column *layout_find_origin(const struct layout *from, const struct layout *to,
                                               size_t index);

/* Whether the key or hash index of `from` still serves once the table is altered to `to`; if not,
 * drop it before the columns change and add it after. `origins` is RECORD_ALTER's, or NULL to
 * pair the columns by name. */
bool layout_keeps_index(const struct layout *from, const struct layout *to, const size_t *origins);

/* The names that could not be as the settings ask, as a sentence for the caller to free, or NULL.
 */
char *layout_substitutes(const struct layout *layout);
