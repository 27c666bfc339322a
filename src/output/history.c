/* Stored as [journal id, [[db, table, since, lineage, withheld, gone]...]], latest eras first. */
#include "output/history.h"

#include "base/mem.h"
#include "model/pack.h"

static struct era *latest_of(const struct history *history, struct table_name name)
{
    struct buffer key = {0};
    table_name_key(name, &key);
    struct era *era = map_get(&history->latest, key.bytes, key.size);
    buffer_free(&key);
    return era;
}

static struct era *in_force(struct era *era, uint64_t sequence)
{
    while (era && era->since > sequence)
        era = era->earlier;
    return era;
}

const struct era *history_find(const struct history *history, struct table_name name,
                               uint64_t sequence)
{
    return in_force(latest_of(history, name), sequence);
}

const struct era *history_next(const struct history *history, uint64_t sequence, size_t *at)
{
    for (struct era *latest; (latest = map_next(&history->latest, at));)
        if (in_force(latest, sequence))
            return in_force(latest, sequence);
    return NULL;
}

bool history_has_met(const struct history *history, const struct rule *rule)
{
    size_t at = 0;
    for (const struct era *era; (era = map_next(&history->latest, &at));)
        if (rule_matches(rule, era->name))
            return true;
    return false;
}

static struct span copy_span(struct arena *arena, struct span span)
{
    return span.size ? (struct span){arena_copy(arena, span.bytes, span.size), span.size}
                     : (struct span){0};
}

static void insert(struct history *history, const struct era *given)
{
    struct arena *arena = &history->arena;
    struct era *era = arena_copy(arena, given, sizeof *era);
    era->name = table_name_copy(arena, given->name);
    era->lineage = copy_span(arena, given->lineage);
    era->withheld = copy_span(arena, given->withheld);

    struct era *latest = latest_of(history, era->name);
    struct era **link = &latest;
    while (*link && (*link)->since > era->since)
        link = &(*link)->earlier;
    era->earlier = *link && (*link)->since == era->since ? (*link)->earlier : *link;
    *link = era;

    struct buffer key = {0};
    table_name_key(era->name, &key);
    map_put(&history->latest, key.bytes, key.size, latest);
    buffer_free(&key);
}

void history_note(struct history *history, const struct era *era)
{
    const struct era *known = history_find(history, era->name, era->since);
    if (known && known->gone == era->gone && span_equal(known->lineage, era->lineage) &&
        span_equal(known->withheld, era->withheld))
        return;
    insert(history, era);
    history->changed = true;
}

void history_pack(const struct history *history, struct buffer *out)
{
    struct buffer eras = {0};
    msgpack_packer packer = pack_into(&eras);
    size_t count = 0;
    size_t at = 0;
    for (const struct era *era; (era = map_next(&history->latest, &at));) {
        for (; era; era = era->earlier, count++) {
            msgpack_pack_array(&packer, 6);
            pack_text(&packer, era->name.db);
            pack_text(&packer, era->name.table);
            msgpack_pack_uint64(&packer, era->since);
            pack_span(&packer, era->lineage);
            pack_span(&packer, era->withheld);
            msgpack_pack_uint64(&packer, era->gone);
        }
    }
    packer = pack_into(out);
    msgpack_pack_array(&packer, 2);
    msgpack_pack_uint64(&packer, history->journal_id);
    msgpack_pack_array(&packer, count);
    buffer_add(out, eras.bytes, eras.size);
    buffer_free(&eras);
}

static void unpack(struct fields fields, struct history *out)
{
    bool same_journal = fields_unsigned(&fields, UINT64_MAX) == out->journal_id;
    for (struct fields list = fields_array(&fields); list.left && *list.ok;) {
        struct fields item = fields_array(&list);
        struct era era = {0};
        era.name.db = fields_text(&item, &out->arena);
        era.name.table = fields_text(&item, &out->arena);
        era.since = fields_unsigned(&item, UINT64_MAX);
        era.lineage = fields_span(&item);
        era.withheld = fields_span(&item);
        era.gone = fields_unsigned(&item, 1);
        if (!same_journal)
            era.since = 0;
        if (same_journal || !latest_of(out, era.name))
            insert(out, &era);
    }
}

bool history_unpack(struct span bytes, uint64_t journal_id, struct history *out, struct error *err)
{
    *out = (struct history){.journal_id = journal_id};
    if (!bytes.size)
        return true;
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct cursor in = {bytes.bytes, bytes.size};
    bool ok = false;
    unpack(fields_open(&in, zone, &ok), out);
    msgpack_zone_free(zone);
    return (ok && !in.left) ||
           error_set(err, ERROR_DATA, "its record of renamed tables and columns is damaged");
}

void history_free(struct history *history)
{
    map_free(&history->latest, NULL);
    arena_free(&history->arena);
    *history = (struct history){0};
}
