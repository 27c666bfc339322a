/* All that the catalog says of one table, as a JSON document. description.c names its fields. */
#pragma once

#include <jansson.h>

#include "postgres/pg.h"
#include "postgres/source/catalog/table.h"

/* Of the table with this oid, or if that is 0, with this name. The caller releases it. NULL with
 * ERROR_MISSING if there is none. */
json_t *pgs_description_fetch(struct pg *pg, const char *publication, uint32_t oid,
                              struct table_name name, struct error *err);

/* Sets the key and `by_leaf` of a table that has its columns and leaves, and what the catalog alone
 * tells: its flaws, and whether it is owned and published. */
void pgs_assess(const json_t *description, struct pgs_table *table);

/* A field that is null reads as 0, false or NULL. */

static inline int64_t fact_int(const json_t *object, const char *field)
{
    return json_integer_value(json_object_get(object, field));
}

static inline bool fact_holds(const json_t *object, const char *field)
{
    return json_is_true(json_object_get(object, field));
}

static inline const char *fact_text(const json_t *object, const char *field)
{
    return json_string_value(json_object_get(object, field));
}

static inline size_t fact_count(const json_t *object, const char *field)
{
    return json_array_size(json_object_get(object, field));
}

static inline const json_t *fact_item(const json_t *object, const char *field, size_t at)
{
    return json_array_get(json_object_get(object, field), at);
}
