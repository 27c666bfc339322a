#include "mysql/check/rules.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "base/mem.h"
#include "base/text.h"

static const char GRANT[] = "GRANT ";

bool rules_grant_globally(const char *line, const char *privilege)
{
    if (!text_starts_with(line, GRANT))
        return false;
    const char *item = line + strlen(GRANT);
    const char *end = strstr(item, " ON *.* TO ");
    /* After a quote or a column list, those words would be part of a name. */
    if (!end || item + strcspn(item, "`'\"(") < end)
        return false;
    if (text_starts_with(item, "ALL PRIVILEGES "))
        return true;
    while (item < end) {
        const char *after = item + strcspn(item, ",");
        after = after < end ? after : end;
        if ((size_t)(after - item) == strlen(privilege) && text_starts_with(item, privilege))
            return true;
        item = after + strspn(after, ", ");
    }
    return false;
}

bool rules_grant_roles(const char *line)
{
    return text_starts_with(line, "GRANT `");
}

static bool is_set(const char *list)
{
    return list && *list;
}

/* A name may hold commas itself, so the list is searched and not split. */
static bool list_has(const char *list, const char *name, bool fold_case)
{
    size_t size = strlen(name);
    for (const char *at = list; is_set(at); at += strcspn(at, ","), at += *at == ',') {
        int order = fold_case ? strncasecmp(at, name, size) : strncmp(at, name, size);
        if (order == 0 && (at[size] == ',' || at[size] == '\0'))
            return true;
    }
    return false;
}

/* Turns a LIKE pattern, up to the next comma, into a glob. Returns where it ended. */
static const char *add_glob(struct buffer *glob, const char *like)
{
    for (; *like && *like != ','; like++) {
        if (*like == '%' || *like == '_') {
            buffer_add_byte(glob, *like == '%' ? '*' : '?');
            continue;
        }
        if (*like == '\\' && like[1])
            like++;
        if (strchr("*?[\\", *like))
            buffer_add_byte(glob, '\\');
        buffer_add_byte(glob, (uint8_t)*like);
    }
    return like;
}

static bool list_has_like(const char *list, const char *name, bool fold_case)
{
    struct buffer glob = {0};
    bool found = false;
    for (const char *at = list; is_set(at) && !found; at += *at == ',') {
        glob.size = 0;
        at = add_glob(&glob, at);
        found = fnmatch(buffer_text(&glob), name, fold_case ? FNM_CASEFOLD : 0) == 0;
    }
    buffer_free(&glob);
    return found;
}

bool rules_filter_is_empty(const struct log_filter *filter)
{
    return !is_set(filter->do_db) && !is_set(filter->ignore_db) && !is_set(filter->do_table) &&
           !is_set(filter->ignore_table) && !is_set(filter->wild_do_table) &&
           !is_set(filter->wild_ignore_table);
}

/* In the server's own order: the first rule that matches decides. */
static bool table_rules_hide(const struct log_filter *filter, const char *name, bool fold_case)
{
    if (list_has(filter->do_table, name, fold_case))
        return false;
    if (list_has(filter->ignore_table, name, fold_case))
        return true;
    if (list_has_like(filter->wild_do_table, name, fold_case))
        return false;
    if (list_has_like(filter->wild_ignore_table, name, fold_case))
        return true;
    return is_set(filter->do_table) || is_set(filter->wild_do_table);
}

bool rules_filter_hides(const struct log_filter *filter, struct table_name name, bool fold_case)
{
    if (is_set(filter->do_db) ? !list_has(filter->do_db, name.db, fold_case)
                              : list_has(filter->ignore_db, name.db, fold_case))
        return true;
    char *full_name = mem_printf("%s.%s", name.db, name.table);
    bool hidden = table_rules_hide(filter, full_name, fold_case);
    free(full_name);
    return hidden;
}
