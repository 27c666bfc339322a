/* The built-in types of PostgreSQL that TYPE_NATIVE carries, alone or as arrays. Pure. */
#pragma once

#include "base/arena.h"
#include "model/schema.h"

struct native {
    const char *name;   /* as format_type() spells it, up to its modifier */
    const char *suffix; /* what follows the modifier */
    uint32_t oid;
    enum native_modifier {
        NATIVE_PLAIN,  /* it has none, or none that is kept */
        NATIVE_NUMBER, /* the stored modifier is the number */
        NATIVE_LENGTH, /* the stored modifier is the number + 4 */
        NATIVE_DIGITS, /* numeric's */
    } modifier;
    bool has_twins;       /* equal values with different texts */
    const char *stand_in; /* if it has no hash: an immutable function whose result has one */
};

/* NULL if there is none. */
const struct native *native_by_oid(uint32_t oid);

/* The model's type for its values: TYPE_NATIVE unless it has one of its own. */
enum type native_own_type(const struct native *native);

/* The PostgreSQL type that holds any column's values, spelled as format_type() does. */
const char *native_type_of(struct arena *arena, const struct column *column);

/* A column.native_type, spelled as format_type() does. `modifier` is an atttypmod. */
const char *native_name(struct arena *arena, const struct native *native, int32_t modifier,
                        bool is_array);

/* The type, or its element's. NULL unless native_name could have made `name`, so that a name which
 * is found is safe in SQL. Accepts NULL. */
const struct native *native_find(const char *name);

/* Of a name that is found. */
bool native_is_array(const char *name);
