#include "model/advice.h"

enum {
    NAMES_SHOWN = 10,
};

const struct table_name *name_list_find(struct name_list list, struct table_name pattern,
                                        bool fold_case)
{
    for (size_t i = 0; i < list.count; i++)
        if (filter_pattern_matches(pattern, list.names[i], fold_case))
            return &list.names[i];
    return NULL;
}

static struct advice on_other_case(struct arena *arena, struct table_name pattern,
                                   struct table_name found)
{
    struct table_name mended = {filter_has_wildcard(pattern.db) ? pattern.db : found.db,
                                filter_has_wildcard(pattern.table) ? pattern.table : found.table};
    return (struct advice){
        arena_printf(arena,
                     "\"%s\" matches no table. Letter case counts on this server, which has %s.%s.",
                     filter_spell(arena, pattern), found.db, found.table),
        arena_printf(arena, "Write \"%s\" in tables.", filter_spell(arena, mended))};
}

struct advice advice_on_miss(struct arena *arena, struct table_name pattern,
                             struct name_list tables, struct name_list views, bool fold_case,
                             const char *log)
{
    const char *text = filter_spell(arena, pattern);
    const struct table_name *other_case = name_list_find(tables, pattern, true);
    const struct table_name *view = name_list_find(views, pattern, true);
    if (name_list_find(tables, pattern, fold_case))
        return (struct advice){
            arena_printf(arena, "\"%s\" matches no table that exclude_tables leaves.", text),
            arena_printf(arena, "Remove \"%s\" from tables, or narrow exclude_tables.", text)};
    if (other_case)
        return on_other_case(arena, pattern, *other_case);
    if (!view)
        return (struct advice){0};
    return (struct advice){
        arena_printf(arena,
                     "\"%s\" matches no table. %s.%s is a view, and the %s has no rows for views.",
                     text, view->db, view->table, log),
        arena_printf(arena, "In tables, replace \"%s\" with what the view reads.", text)};
}

void culprits_add(struct arena *arena, struct culprits *culprits, struct table_name name,
                  const char *fix)
{
    culprits->count++;
    if (culprits->count <= NAMES_SHOWN) {
        const char *before = culprits->names ? arena_printf(arena, "%s, ", culprits->names) : "";
        culprits->first_names = arena_printf(arena, "%s%s.%s", before, name.db, name.table);
        culprits->names = culprits->first_names;
    } else {
        culprits->names = arena_printf(arena, "%s and %zu more", culprits->first_names,
                                       culprits->count - NAMES_SHOWN);
    }
    if (fix && !map_put(&culprits->seen_fixes, fix, strlen(fix), culprits))
        buffer_printf(&culprits->fixes, "%s%s", culprits->fixes.size ? " " : "", fix);
}

void culprits_free(struct culprits *culprits)
{
    buffer_free(&culprits->fixes);
    map_free(&culprits->seen_fixes, NULL);
}
