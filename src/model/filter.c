#include "model/filter.h"

#include <ctype.h>

static const char *next_character(const char *text)
{
    do
        text++;
    while (((unsigned char)*text & 0xc0) == 0x80);
    return text;
}

/* fnmatch would give brackets a meaning, and count bytes rather than characters. */
static bool glob(const char *pattern, const char *text, bool fold_case)
{
    const char *after_star = NULL;
    const char *retry_at = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry_at = text;
        } else if (*pattern == '?') {
            pattern++;
            text = next_character(text);
        } else if (*pattern == *text || (fold_case && tolower((unsigned char)*pattern) ==
                                                          tolower((unsigned char)*text))) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = retry_at = next_character(retry_at);
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

/* gh-ost's, then pt-online-schema-change's. */
static bool is_scratch_table(const char *table)
{
    static const char *const patterns[] = {"_?*_gho", "_?*_ghc", "_?*_ghk",
                                           "_?*_del", "_?*_new", "_?*_old"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (glob(patterns[i], table, false))
            return true;
    return false;
}

bool filter_has_wildcard(const char *text)
{
    return strpbrk(text, "*?") != NULL;
}

static bool db_matches(const struct filter *filter, const char *pattern, const char *db,
                       bool fold_case)
{
    return glob(pattern, db, fold_case) &&
           !(filter->is_system_db && filter_has_wildcard(pattern) && filter->is_system_db(db));
}

bool filter_pattern_matches(struct table_name pattern, struct table_name name, bool fold_case)
{
    return filter_covers(pattern, name, fold_case) &&
           !(filter_has_wildcard(pattern.table) && is_scratch_table(name.table));
}

bool filter_covers(struct table_name pattern, struct table_name name, bool fold_case)
{
    return glob(pattern.db, name.db, fold_case) && glob(pattern.table, name.table, fold_case);
}

bool filter_matches(const struct filter *filter, struct table_name name, bool fold_case)
{
    for (size_t i = 0; i < filter->exclude_count; i++)
        if (filter_covers(filter->exclude[i], name, fold_case))
            return false;
    for (size_t i = 0; i < filter->include_count; i++)
        if (db_matches(filter, filter->include[i].db, name.db, fold_case) &&
            filter_pattern_matches(filter->include[i], name, fold_case))
            return true;
    return false;
}

bool filter_matches_db(const struct filter *filter, const char *db, bool fold_case)
{
    for (size_t i = 0; i < filter->include_count; i++)
        if (db_matches(filter, filter->include[i].db, db, fold_case))
            return true;
    return false;
}

static void add_part(struct buffer *text, const char *part)
{
    if (strpbrk(part, "`., \t\r\n"))
        buffer_add_quoted(text, part, '`');
    else
        buffer_add_text(text, part);
}

const char *filter_spell(struct arena *arena, struct table_name pattern)
{
    struct buffer text = {0};
    add_part(&text, pattern.db);
    buffer_add_byte(&text, '.');
    add_part(&text, pattern.table);
    return arena_take_text(arena, &text);
}
