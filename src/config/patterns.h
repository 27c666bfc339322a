/* Lists of table patterns as text: shop.*, crm.contacts, `odd.db`.`a, b` */
#pragma once

#include "model/schema.h"

/* A zeroed struct is an empty list. */
struct patterns {
    struct table_name *items;
    size_t count;
    size_t capacity;
};

/* Adds the comma-separated patterns of `text`. Fails with ERROR_USAGE. */
MUST_CHECK bool patterns_parse(struct arena *arena, const char *text, struct patterns *list,
                               struct error *err);
