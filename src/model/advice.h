/* What every source's checks say about tables in the same way. No I/O. */
#pragma once

#include "base/map.h"
#include "model/filter.h"

struct name_list {
    struct table_name *names;
    size_t count;
};

/* The first name that a pattern matches, or NULL. */
const struct table_name *name_list_find(struct name_list list, struct table_name pattern,
                                        bool fold_case);

struct advice {
    const char *detail;
    const char *fix;
};

/* Explains a pattern that matches no wanted table by what it nearly matches. Its detail is NULL if
 * there is nothing of the kind. `log` is the source's word for its log. */
struct advice advice_on_miss(struct arena *arena, struct table_name pattern,
                             struct name_list tables, struct name_list views, bool fold_case,
                             const char *log);

/* The tables that share one finding, so that a thousand of them make one entry. A zeroed struct
 * is empty. */
struct culprits {
    size_t count;
    const char *names; /* the first few, and how many more there are; in the arena */
    const char *first_names;
    struct buffer fixes;
    struct map seen_fixes;
};

/* `fix` may be NULL, and is left out if it is already there. */
void culprits_add(struct arena *arena, struct culprits *culprits, struct table_name name,
                  const char *fix);
void culprits_free(struct culprits *culprits);
