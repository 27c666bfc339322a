/* Which tables a stream captures. A pattern is "db.table", where `*` is any run of characters
 * and `?` is any one. Patterns are borrowed. */
#pragma once

#include "model/schema.h"

struct filter {
    const struct table_name *include;
    size_t include_count;
    const struct table_name *exclude;
    size_t exclude_count;
    bool (*is_system_db)(const char *db); /* which a wildcard never matches; may be NULL */
};

/* A wildcard never matches an online schema change's scratch tables. `fold_case` is for
 * servers whose names ignore letter case. */
bool filter_pattern_matches(struct table_name pattern, struct table_name name, bool fold_case);
bool filter_matches(const struct filter *filter, struct table_name name, bool fold_case);

/* With no such exception. */
bool filter_covers(struct table_name pattern, struct table_name name, bool fold_case);

/* Whether some table of the database could match. */
bool filter_matches_db(const struct filter *filter, const char *db, bool fold_case);

bool filter_has_wildcard(const char *text);

/* A pattern as the settings spell it. */
const char *filter_spell(struct arena *arena, struct table_name pattern);
