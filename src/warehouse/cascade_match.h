/* MySQL's equality of foreign keys, as SQL over the warehouse's values. The table is `t`, a key is
 * one expression for each of the foreign key's columns, and all text lives in the arena. Pure. */
#pragma once

#include "warehouse/layout.h"

/* What is known of a column's collation. "Plain" text is printable ASCII. */
enum likeness {
    LIKENESS_EXACT,    /* equal here is equal there */
    LIKENESS_BINARY,   /* the same, but for trailing spaces */
    LIKENESS_CASED,    /* the same for plain text */
    LIKENESS_CASELESS, /* plain text is equal if only its letter case differs */
    LIKENESS_LANGUAGE, /* plain text may be equal if only its letter case differs */
    LIKENESS_UNKNOWN,
};

struct match_column {
    const struct layout_column *column;
    enum likeness likeness;
    bool pads;       /* trailing spaces do not count */
    uint64_t filled; /* if not 0, InnoDB is only sure to match values of this many bytes */
};

struct match {
    struct arena *arena;
    struct match_column *columns;
    size_t count;
    bool by_primary_key;
    bool blind; /* nothing can be said of which rows match */
};

/* `parent` is NULL if its definition is not known. */
struct match cascade_match(struct arena *arena, const struct layout *layout,
                           const struct foreign_key *key, const struct schema *parent);

/* The index of the schema's column, or SIZE_MAX. */
size_t cascade_match_find_column(const struct schema *schema, const char *name);

/* What follows the table's name in CREATE INDEX, or NULL if the index is not needed. The first
 * finds a key's rows, and the second those whose text is not plain. `names` has one for each of
 * the foreign key's columns. */
const char *cascade_match_index(const struct match *match, const char *const *names);
const char *cascade_match_odd_index(const struct match *match, const char *const *names);

/* The condition for the key's rows, and one for those of them that MySQL may have left alone. */
const char *cascade_match_rows(const struct match *match, const char *const *key);
const char *cascade_match_unsure(const struct match *match, const char *const *key);

/* Conditions for other rows that MySQL may have taken. Returns how many there are. */
size_t cascade_match_rivals(const struct match *match, const char *relation, const char *const *key,
                            const char *out[2]);

/* Adds bytes that are the same for any two values of the column that may be equal. False if there
 * are none. `field` is the value as it is encoded. */
bool cascade_match_fold(const struct match_column *column, struct span field, struct buffer *out);
