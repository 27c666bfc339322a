/* What must be remembered of a table for its rules to outlast renames. It is stored with the
 * table's schema, and with the table while that has none. A zeroed struct remembers nothing, and
 * all that one holds lives in an arena of the caller's. Pure. */
#pragma once

#include "model/source.h"

/* A name by which rules still know the table. */
struct former_name {
    struct table_name name;
    bool keeps_target; /* the sink's table came along, rather than staying with the name */
};

/* A column that a rule's word for it stands for. One word may have several. */
struct alias {
    const char *word;
    const char *column; /* NULL if the log showed it dropped */
    bool of_filter;
};

struct known_column {
    const char *name;
    enum type type;
    bool hidden; /* excluded or masked */
};

struct lineage {
    struct former_name *formers;
    size_t former_count;
    struct alias *aliases;
    size_t alias_count;
    struct known_column *columns; /* none unless there are aliases */
    size_t column_count;
    bool unseen;   /* the table appeared during a gap, so it may be any other under a new name */
    bool from_gap; /* it was once `unseen`, which rules that are applied later have yet to judge */
    bool late;     /* it came after the stream's first start; kept for those rules too */
    bool partitioned; /* as its schema says; false unless there are aliases */
};

/* Its bytes are NULL if there is nothing to remember. */
struct span lineage_pack(const struct lineage *lineage, struct arena *arena);
MUST_CHECK bool lineage_unpack(struct span bytes, struct arena *arena, struct lineage *out,
                               struct error *err);

/* The column's place, or column_count. */
size_t lineage_find(const struct lineage *lineage, const char *column);

/* Whether a rule reaches the table, or one of its columns, only by a name that it had before. */
bool lineage_has_renames(const struct lineage *lineage);

/* The table was called `from` until now. */
void lineage_rename(struct lineage *lineage, struct table_name from, bool keeps_target,
                    struct arena *arena);

/* The table takes the name of another, whose rules and renames then count for it too. */
void lineage_succeed(struct lineage *lineage, const struct lineage *replaced, struct arena *arena);

/* Borrows the new names. */
void lineage_rename_columns(struct lineage *lineage, struct column_renames renames);

/* Follows a RECORD_ALTER of `old`. The columns that it adds stay unknown. */
void lineage_alter(struct lineage *lineage, const struct schema *old, const struct record *record,
                   struct arena *arena);
