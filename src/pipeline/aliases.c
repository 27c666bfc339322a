#include "pipeline/aliases.h"

#include "model/names.h"

struct column_rename {
    const char *from;
    const char *to;
};

struct rename {
    uint64_t sequence;
    struct table_name from;
    struct table_name to;
    struct column_rename *columns;
    size_t column_count;
};

static const struct rename *rename_at(const struct aliases *aliases, size_t at)
{
    return (const struct rename *)(const void *)aliases->list.bytes + at;
}

static void add(struct aliases *aliases, const struct event *event)
{
    struct arena *arena = &aliases->arena;
    const struct schema *is = event->schema;
    struct table_name former = event->former.db ? event->former : is->name;
    table_name_key(former, &aliases->key);
    const struct schema *was = map_get(&aliases->schemas, aliases->key.bytes, aliases->key.size);
    struct buffer columns = {0};
    for (size_t i = 0; was && event->origins && i < is->column_count; i++) {
        size_t origin = event->origins[i];
        /* One that keeps its name is listed only to tell it from its namesakes in another case. */
        if (origin >= was->column_count ||
            (strcmp(was->columns[origin].name, is->columns[i].name) == 0 &&
             schema_count_namesakes(is, is->columns[i].name) == 1))
            continue;
        struct column_rename column = {arena_strdup(arena, was->columns[origin].name),
                                       arena_strdup(arena, is->columns[i].name)};
        buffer_add(&columns, &column, sizeof column);
    }
    if (columns.size || !table_name_equal(former, is->name)) {
        struct rename rename = {
            .sequence = event->sequence,
            .from = table_name_copy(arena, former),
            .to = table_name_copy(arena, is->name),
            .columns = arena_copy(arena, columns.bytes, columns.size),
            .column_count = columns.size / sizeof(struct column_rename),
        };
        buffer_add(&aliases->list, &rename, sizeof rename);
    }
    buffer_free(&columns);
}

void aliases_note(struct aliases *aliases, const struct event *event)
{
    if (event->sequence <= aliases->noted || !event->schema->column_count)
        return;
    aliases->noted = event->sequence;
    if (event->op == EVENT_SCHEMA)
        add(aliases, event);
    table_name_key(event->schema->name, &aliases->key);
    if (map_get(&aliases->schemas, aliases->key.bytes, aliases->key.size) != event->schema)
        schema_release(map_put(&aliases->schemas, aliases->key.bytes, aliases->key.size,
                               schema_hold(event->schema)));
}

static void release(void *schema)
{
    schema_release(schema);
}

void aliases_free(struct aliases *aliases)
{
    arena_free(&aliases->arena);
    buffer_free(&aliases->list);
    buffer_free(&aliases->key);
    map_free(&aliases->schemas, release);
}

size_t aliases_count(const struct aliases *aliases, uint64_t sequence)
{
    size_t count = aliases->list.size / sizeof(struct rename);
    while (count && rename_at(aliases, count - 1)->sequence > sequence)
        count--;
    return count;
}

struct table_name aliases_table(const struct aliases *aliases, struct table_name name,
                                uint64_t sequence)
{
    size_t count = aliases_count(aliases, UINT64_MAX);
    for (size_t i = aliases_count(aliases, sequence); i < count; i++)
        if (table_name_equal(rename_at(aliases, i)->from, name))
            name = rename_at(aliases, i)->to;
    return name;
}

static const char *name_before(const struct rename *rename, const char *column)
{
    for (size_t i = 0; i < rename->column_count; i++)
        if (strcmp(rename->columns[i].to, column) == 0)
            return rename->columns[i].from;
    for (size_t i = 0; i < rename->column_count; i++)
        if (names_equal(rename->columns[i].to, column))
            return rename->columns[i].from;
    return column;
}

const char *aliases_column(const struct aliases *aliases, struct table_name name, uint64_t sequence,
                           const char *column)
{
    size_t first = aliases_count(aliases, sequence);
    size_t count = aliases_count(aliases, UINT64_MAX);
    struct buffer chain = {0}; /* the table's own, by index */
    for (size_t i = first; i < count; i++) {
        if (table_name_equal(rename_at(aliases, i)->from, name)) {
            name = rename_at(aliases, i)->to;
            buffer_add(&chain, &i, sizeof i);
        }
    }
    const size_t *own = (const void *)chain.bytes;
    for (size_t i = chain.size / sizeof *own; i-- > 0;)
        column = name_before(rename_at(aliases, own[i]), column);
    buffer_free(&chain);
    return column;
}
