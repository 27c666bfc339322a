/* A table from which cascades can reach followed tables, its heirs. It need not be captured. */
#pragma once

#include "mysql/log/effects.h"

struct family {
    struct arena arena;
    struct table_name name;
    struct buffer heirs; /* of struct followed *; the table itself, if a cascade can return to it */

    struct buffer concerned; /* the heirs for which `effects` were found */
    struct effects effects;
    struct buffer layout;        /* of the table's last map */
    struct row_decoder *decoder; /* of the referenced columns alone */
};

static inline size_t family_heir_count(const struct family *family)
{
    return family->heirs.size / sizeof(struct followed *);
}

static inline struct followed *family_heir(const struct family *family, size_t i)
{
    return ((struct followed *const *)(const void *)family->heirs.bytes)[i];
}

/* NULL unless the table has heirs. A family lives until families_clear. */
struct family *family_find(struct registry *registry, struct table_name name);

/* Makes a table an heir of the ancestors in its schema, and undoes that. */
void families_join(struct registry *registry, struct followed *table);
void families_leave(struct registry *registry, struct followed *table);
void families_clear(struct registry *registry);

/* Forgets the effects and the decoder. */
void family_reset(struct family *family);
