#include "shape/lineage.h"

#include "base/mem.h"
#include "model/pack.h"
#include "model/rule.h"

struct span lineage_pack(const struct lineage *lineage, struct arena *arena)
{
    if (!lineage->former_count && !lineage->alias_count && !lineage->unseen && !lineage->from_gap &&
        !lineage->late)
        return (struct span){0};
    struct buffer out = {0};
    msgpack_packer packer = pack_into(&out);
    msgpack_pack_array(&packer, 7);
    msgpack_pack_array(&packer, 3 * lineage->former_count);
    for (size_t i = 0; i < lineage->former_count; i++) {
        pack_text(&packer, lineage->formers[i].name.db);
        pack_text(&packer, lineage->formers[i].name.table);
        msgpack_pack_uint64(&packer, lineage->formers[i].keeps_target);
    }
    msgpack_pack_array(&packer, 3 * lineage->alias_count);
    for (size_t i = 0; i < lineage->alias_count; i++) {
        pack_text(&packer, lineage->aliases[i].word);
        pack_text(&packer, lineage->aliases[i].column);
        msgpack_pack_uint64(&packer, lineage->aliases[i].of_filter);
    }
    msgpack_pack_array(&packer, 3 * lineage->column_count);
    for (size_t i = 0; i < lineage->column_count; i++) {
        pack_text(&packer, lineage->columns[i].name);
        msgpack_pack_uint64(&packer, lineage->columns[i].type);
        msgpack_pack_uint64(&packer, lineage->columns[i].hidden);
    }
    msgpack_pack_uint64(&packer, lineage->unseen);
    msgpack_pack_uint64(&packer, lineage->from_gap);
    msgpack_pack_uint64(&packer, lineage->late);
    msgpack_pack_uint64(&packer, lineage->partitioned);
    struct span packed = {arena_copy(arena, out.bytes, out.size), out.size};
    buffer_free(&out);
    return packed;
}

static void unpack(struct fields fields, struct arena *arena, struct lineage *out)
{
    struct fields list = fields_array(&fields);
    out->formers = arena_new(arena, list.left / 3, sizeof *out->formers);
    while (list.left >= 3) {
        struct former_name *former = &out->formers[out->former_count++];
        former->name.db = fields_text(&list, arena);
        former->name.table = fields_text(&list, arena);
        former->keeps_target = fields_unsigned(&list, 1);
    }
    list = fields_array(&fields);
    out->aliases = arena_new(arena, list.left / 3, sizeof *out->aliases);
    while (list.left >= 3) {
        struct alias *alias = &out->aliases[out->alias_count++];
        alias->word = fields_text(&list, arena);
        alias->column = fields_optional_text(&list, arena);
        alias->of_filter = fields_unsigned(&list, 1);
    }
    list = fields_array(&fields);
    out->columns = arena_new(arena, list.left / 3, sizeof *out->columns);
    while (list.left >= 3) {
        struct known_column *column = &out->columns[out->column_count++];
        column->name = fields_text(&list, arena);
        column->type = (enum type)fields_unsigned(&list, TYPE_COUNT - 1);
        column->hidden = fields_unsigned(&list, 1);
    }
    out->unseen = fields_unsigned(&fields, 1);
    out->from_gap = fields_unsigned(&fields, 1);
    out->late = fields_unsigned(&fields, 1);
    out->partitioned = fields_unsigned(&fields, 1);
}

bool lineage_unpack(struct span bytes, struct arena *arena, struct lineage *out, struct error *err)
{
    *out = (struct lineage){0};
    if (!bytes.size)
        return true;
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct cursor in = {bytes.bytes, bytes.size};
    bool ok = false;
    unpack(fields_open(&in, zone, &ok), arena, out);
    msgpack_zone_free(zone);
    return ok || error_set(err, ERROR_TABLE, "the stored record of its renames is damaged");
}

size_t lineage_find(const struct lineage *lineage, const char *column)
{
    for (size_t i = 0; i < lineage->column_count; i++)
        if (strcmp(lineage->columns[i].name, column) == 0)
            return i;
    size_t at = 0;
    while (at < lineage->column_count && !names_equal(lineage->columns[at].name, column))
        at++;
    return at;
}

bool lineage_has_renames(const struct lineage *lineage)
{
    for (size_t i = 0; i < lineage->alias_count; i++) {
        const struct alias *alias = &lineage->aliases[i];
        if (alias->column && !names_equal(alias->word, alias->column))
            return true;
    }
    return lineage->former_count > 0;
}

void lineage_rename(struct lineage *lineage, struct table_name from, bool keeps_target,
                    struct arena *arena)
{
    struct former_name *formers = arena_new(arena, lineage->former_count + 1, sizeof *formers);
    size_t count = 0;
    for (size_t i = 0; i < lineage->former_count; i++) {
        if (table_name_equal(lineage->formers[i].name, from))
            continue;
        formers[count] = lineage->formers[i];
        formers[count++].keeps_target &= keeps_target;
    }
    formers[count++] = (struct former_name){table_name_copy(arena, from), keeps_target};
    lineage->formers = formers;
    lineage->former_count = count;
}

void lineage_succeed(struct lineage *lineage, const struct lineage *replaced, struct arena *arena)
{
    for (size_t i = 0; i < replaced->former_count; i++) {
        lineage_rename(lineage, replaced->formers[i].name, true, arena);
        lineage->formers[lineage->former_count - 1] = replaced->formers[i];
    }
    if (lineage->alias_count)
        return;
    lineage->aliases = replaced->aliases;
    lineage->alias_count = replaced->alias_count;
    lineage->columns = replaced->columns;
    lineage->column_count = replaced->column_count;
}

/* NULL if it is dropped. */
static const char *new_name(struct column_renames renames, const char *name)
{
    for (size_t i = 0; name && i < renames.count; i++)
        if (strcmp(renames.items[i].from, name) == 0)
            return renames.items[i].to;
    for (size_t i = 0; name && i < renames.count; i++)
        if (names_equal(renames.items[i].from, name))
            return renames.items[i].to;
    return name;
}

void lineage_rename_columns(struct lineage *lineage, struct column_renames renames)
{
    for (size_t i = 0; i < lineage->alias_count; i++)
        lineage->aliases[i].column = new_name(renames, lineage->aliases[i].column);
    size_t kept = 0;
    for (size_t i = 0; i < lineage->column_count; i++) {
        struct known_column column = lineage->columns[i];
        column.name = new_name(renames, column.name);
        if (column.name)
            lineage->columns[kept++] = column;
    }
    lineage->column_count = kept;
}

void lineage_alter(struct lineage *lineage, const struct schema *old, const struct record *record,
                   struct arena *arena)
{
    struct column_rename *fates = arena_new(arena, old->column_count, sizeof *fates);
    for (size_t i = 0; i < old->column_count; i++)
        fates[i].from = old->columns[i].name;
    for (size_t i = 0; i < record->value_count; i++)
        if (record->origins[i] != ORIGIN_NONE)
            fates[record->origins[i]].to = arena_strdup(arena, record->schema->columns[i].name);
    lineage_rename_columns(lineage, (struct column_renames){fates, old->column_count});
    if (!table_name_equal(old->name, record->schema->name))
        lineage_rename(lineage, old->name, true, arena);
}
