/* What a journal's tables and columns were called before. A zeroed struct knows of none. Pure. */
#pragma once

#include "base/map.h"
#include "model/event.h"

struct aliases {
    struct arena arena;
    struct buffer list; /* struct rename, in order */
    struct map schemas; /* each table's latest */
    struct buffer key;
    uint64_t noted; /* the last sequence */
};

/* Takes the journal's events in order, and passes over those that it has had. */
void aliases_note(struct aliases *aliases, const struct event *event);
void aliases_free(struct aliases *aliases);

/* How many renames came up to this sequence. Until that changes, these two give the same answers.
 */
size_t aliases_count(const struct aliases *aliases, uint64_t sequence);

/* The last name of the table that had this one at that sequence. */
struct table_name aliases_table(const struct aliases *aliases, struct table_name name,
                                uint64_t sequence);

/* What a column of that table was called then, given its last name. */
const char *aliases_column(const struct aliases *aliases, struct table_name name, uint64_t sequence,
                           const char *column);
