/* A table as this source knows it: a schema, and what only PostgreSQL has. The latter is packed
 * into schema.source_notes, so it is stored with the schema and needs no catalog to come back.
 * No I/O. One owner, and no change once it is made. */
#pragma once

#include "model/schema.h"

/* pg_class.relreplident */
enum pgs_identity {
    PGS_IDENTITY_DEFAULT = 'd',
    PGS_IDENTITY_FULL = 'f',
    PGS_IDENTITY_INDEX = 'i',
    PGS_IDENTITY_NOTHING = 'n',
};

/* Beside each of the schema's columns. A generated one's `expression` is there. */
struct pgs_column {
    int32_t attnum;
    uint32_t type_oid; /* as declared, and as a Relation message has it */
    int32_t typmod;
    uint32_t base_oid;         /* the same under all its domains */
    const char *type_sql;      /* format_type() of the declared type */
    const char *collation_sql; /* quoted and qualified; NULL if the type has none */
    bool logged;               /* false for a generated column that the log leaves out */
    bool is_virtual;
    uint32_t default_oid; /* of its pg_attrdef row, or 0 */
    /* Sorted hashes of the enum labels, composite layouts and functions that its text depends on.
     */
    uint64_t *traits;
    size_t trait_count;
    uint64_t *labels; /* of an enum or an array of one, by pgs_label_hash */
    size_t label_count;
    uint32_t *label_versions; /* xmin of each one's pg_enum row, or 0 if ancient. Not stored. */
};

/* One of the schema's columns in one leaf, which has it under the same name. */
struct pgs_leaf_column {
    int32_t attnum;
    uint32_t version; /* xmin of its pg_attribute row: any ALTER COLUMN changes it */
    bool has_missing; /* a rewrite clears it, and so changes `version` too */
    /* The text of its value in rows that are older than it, or NULL. Not stored. */
    const char *missing;
};

/* A relation that holds rows: a partition at any depth, or the plain table itself. */
struct pgs_leaf {
    uint32_t oid;
    struct table_name name;
    uint32_t filenode;  /* a rewrite or a TRUNCATE changes it */
    uint32_t toast_oid; /* or 0 */
    uint32_t version;   /* xmin of its pg_class row. Not stored. */
    uint32_t attached;  /* changes if it is detached and attached again; 0 for the table itself */
    enum pgs_identity identity; /* not stored */
    /* What publishes it, or 0 if nothing does. Another number means that it was out meanwhile. */
    uint32_t membership;
    bool listed; /* in the publication by its own name, so it cannot be made unlogged */
    struct pgs_leaf_column *columns; /* in the schema's order */
};

/* Why a table cannot be captured. The numbers are not stored. */
enum pgs_flaw_kind {
    PGS_FLAW_NONE,
    PGS_FLAW_STORAGE,  /* unlogged, a foreign partition, or no columns */
    PGS_FLAW_IDENTITY, /* publishing it would fail the application's UPDATE and DELETE */
    PGS_FLAW_KEY,      /* the log would not say which row has changed */
    PGS_FLAW_FILTER,   /* the publication leaves out rows or columns */
    PGS_FLAW_SELECT,
    PGS_FLAW_ROW_SECURITY,
};

/* A format for the publication's name. */
#define PGS_PUBLISH_ALL_SQL                                                    \
    "ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate', " \
    "publish_via_partition_root = false);"

struct pgs_flaw {
    enum pgs_flaw_kind kind;
    const char *reason; /* a whole sentence */
    const char *fix;    /* SQL, or NULL if it can only be left out */
};

struct pgs_table {
    struct arena arena;
    struct schema *schema; /* one reference is held */
    uint32_t oid;
    bool partitioned;
    /* Its partitions are published one by one, as a new one would have no replica identity. So a
     * new leaf has no membership, and its rows are not in the log. */
    bool by_leaf;
    uint32_t key_oid;           /* of the key's constraint, else of its index; 0 with no key */
    int32_t last_attnum;        /* dropped columns count */
    struct pgs_column *columns; /* in the schema's order, which is that of attnum */
    struct pgs_leaf *leaves;    /* by oid; a partitioned table may have none */
    size_t leaf_count;

    /* Only from the catalog; not stored. */
    struct pgs_flaw unfollowable;
    struct pgs_flaw unreadable;
    struct pgs_flaw veiled; /* by row security */
    bool owned;             /* this role may publish it */
    bool published;
};

/* From a schema that this source has made (not a shaped one: see schema_origin), which it holds.
 * ERROR_STALE if it is not one. */
struct pgs_table *pgs_table_from_schema(struct schema *schema, struct error *err);

/* Accepts NULL. */
void pgs_table_free(struct pgs_table *table);

/* Packs the rest into table->schema, which must not be shared yet. For whoever makes a table. */
void pgs_table_seal(struct pgs_table *table);

/* NULL if it has none such. */
const struct pgs_leaf *pgs_table_leaf(const struct pgs_table *table, uint32_t oid);

/* Whether it may be published and its changes followed, and whether this role can read all its
 * rows. If not, ERROR_TABLE with the SQL that mends it. */
bool pgs_table_followable(const struct pgs_table *table, struct error *err);
bool pgs_table_readable(const struct pgs_table *table, struct error *err);

/* False if a renamed enum label or a changed composite type gives old values another text. */
bool pgs_column_reads_alike(const struct pgs_column *from, const struct pgs_column *to);

uint64_t pgs_label_hash(struct span label);

/* source_ops.widens */
bool pgs_widens(const struct column *from, const struct column *to);

/* Adds "schema"."table". */
void pgs_add_table_name(struct buffer *sql, struct table_name name);

/* Adds a statement that locks the table and its partitions, but not its heirs. */
void pgs_add_lock(struct buffer *sql, const struct pgs_table *table, const char *mode);
