/* A table's definition at one position of the source's log. Its maker fills it in, from its
 * arena; once shared it never changes, and any thread may hold a reference. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "model/value.h"

enum {
    SCHEMA_MAX_COLUMNS = 4096,
};

struct table_name {
    const char *db;
    const char *table;
};

struct column {
    const char *name;
    enum type type;
    uint32_t precision; /* DECIMAL and FLOAT(m,d): digits, or 0 for any, at any scale. BIT: bits. */
    uint32_t scale;     /* DECIMAL, FLOAT(m,d) and the time types: digits after the point. */
    uint64_t length;    /* TEXT, BYTES: the most characters or bytes, or 0. VECTOR: dimensions. */
    const char *native_type; /* NATIVE: "uuid", "bit(3)[]". Never SQL until native_find knows it. */
    /* It is from PostgreSQL, so all its values can be stored as they are: none is U+0000 or a bad
     * date, and NaN and the infinities mean themselves. */
    bool verbatim;
    bool nullable;
    const char *treatment; /* NULL, or text that changes when its masks or their key do */

    /* For the source alone. */
    const char *source_type;   /* its bare name in lower case: "mediumint", "varchar", "enum" */
    const char *declared_type; /* in full: "character varying(30)", "app.mood"; or NULL */
    bool is_unsigned;
    bool is_flag; /* declared as the source's stand-in for a boolean: tinyint(1) */
    bool auto_increment;
    bool generated;
    const char *charset; /* NULL unless the type has one */
    const char *collation;
    struct span *labels; /* ENUM and SET, in UTF-8; bytes is NULL for one that is not known */
    size_t label_count;
    const char *expression; /* of a generated column, as the catalog shows it; NULL if not known */
};

static inline bool column_is(const struct column *column, const char *source_type)
{
    return column->source_type && strcmp(column->source_type, source_type) == 0;
}

/* What a change to a parent's row does to the rows that refer to it. The numbers are stored. */
enum key_action {
    KEY_ACTION_NONE,
    KEY_ACTION_CASCADE,
    KEY_ACTION_SET_NULL,
};

struct foreign_key {
    const char *name;
    struct table_name parent;
    size_t *columns; /* indexes into this table's columns */
    const char **parent_columns;
    size_t column_count;
    enum key_action on_delete;
    enum key_action on_update;
};

/* The numbers are stored. */
enum table_mode {
    MODE_MIRROR,
    MODE_SOFT_DELETE,
    MODE_HISTORY,
};

/* How a sink is to show a table. Zeroed, it is a mirror under the source's names. */
struct presentation {
    struct table_name target; /* a NULL db means the source's name */
    enum table_mode mode;
    bool lower; /* column names */
    bool committed_at;
    const char **withheld; /* the source's columns that rules keep out */
    size_t withheld_count;
};

struct schema {
    atomic_uint references;
    struct arena arena;
    struct table_name name;
    const char *database; /* the one that holds name.db, if that is a schema; else NULL */
    struct column *columns;
    size_t column_count;
    size_t *key; /* indexes into columns, in the key's order; none for a multiset */
    size_t key_count;
    struct foreign_key *foreign_keys; /* all of them, with or without actions */
    size_t foreign_key_count;
    bool partitioned; /* its parts can be tables of their own, before they join it or after */
    struct presentation presentation;

    /* From src/shape. All are empty unless settings have shaped the table. */
    struct schema *origin; /* as the source has it; one reference is held */
    struct span lineage;   /* the names by which rules know it and its columns */
    uint64_t filter;       /* changes when its row filter does */

    /* For the source alone. */
    const char *key_name;  /* the index that serves as the key, or NULL */
    const char *collation; /* the default for new columns */
    const char *engine;
    struct span source_notes; /* whatever else it needs, in a form of its own */
    size_t hidden_columns;    /* at most this many more follow the columns in the log */
    /* Every other table from which a cascade can reach this one, captured or not, as it is at
     * the same position. They have no ancestors of their own. One reference to each is held. */
    struct schema **ancestors;
    size_t ancestor_count;
};

/* With one reference, no columns, and a copy of the name. */
struct schema *schema_new(struct table_name name);

/* A deep copy to change before it is shared. */
struct schema *schema_clone(const struct schema *schema);

/* Both accept NULL. */
struct schema *schema_hold(struct schema *schema);
void schema_release(struct schema *schema);

/* As the source has it. Accepts NULL. */
struct schema *schema_origin(struct schema *schema);

bool schema_equal(const struct schema *a, const struct schema *b);

/* Whether a change to another table can change this one's rows. */
bool schema_has_cascades(const struct schema *schema);

/* NULL if the table is none of them. */
const struct schema *schema_ancestor(const struct schema *schema, struct table_name name);

/* The MessagePack form. schema_unpack gives NULL and ERROR_DATA for damaged bytes. */
void schema_pack(const struct schema *schema, struct buffer *out);
struct schema *schema_unpack(struct span bytes, struct error *err);

bool schema_in_key(const struct schema *schema, size_t column);

/* The column of this name; else the first that has it in another letter case; else column_count. */
size_t schema_find_column(const struct schema *schema, const char *name);

/* How many columns have the name in some letter case. */
size_t schema_count_namesakes(const struct schema *schema, const char *name);

/* ERROR_TABLE if a name that a user gave could mean several columns. */
MUST_CHECK bool schema_check_name(const struct schema *schema, const char *name, struct error *err);

bool table_name_equal(struct table_name a, struct table_name b);
struct table_name table_name_copy(struct arena *arena, struct table_name name);

/* Replaces the buffer's contents with a key for maps by name. */
void table_name_key(struct table_name name, struct buffer *out);
