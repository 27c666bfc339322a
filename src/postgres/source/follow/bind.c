/* The server sends a Relation message before a leaf's first row, and again after any DDL on it.
 * Some DDL leaves the message as it was, so each one is held against a catalog that has seen the
 * open transaction. In a backlog the last look has, and nothing is asked. */
#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/follow/private.h"
#include "postgres/source/position.h"

#define UNSEEN "it was altered by a transaction that other sessions cannot see yet"

static void relation_free(void *pointer)
{
    struct pgs_relation *relation = pointer;
    if (!relation)
        return;
    arena_free(&relation->arena);
    free(relation->uses);
    free(relation->keeps);
    free(relation);
}

void pgs_relations_note(struct pgs_follow *follow, const struct pgs_message *message)
{
    struct pgs_relation *relation = mem_new(1, sizeof *relation);
    struct arena *arena = &relation->arena;
    size_t count = message->attribute_count;
    struct pgs_attribute *attributes = arena_new(arena, count, sizeof *attributes);
    for (size_t i = 0; i < count; i++) {
        attributes[i] = message->attributes[i];
        attributes[i].name = arena_strdup(arena, attributes[i].name);
    }
    relation->message = *message;
    relation->message.schema = arena_strdup(arena, message->schema);
    relation->message.name = arena_strdup(arena, message->name);
    relation->message.attributes = attributes;
    relation->places = arena_new(arena, count, sizeof *relation->places);
    relation_free(map_put(&follow->relations, &message->oid, sizeof message->oid, relation));
}

void pgs_relations_clear(struct pgs_follow *follow)
{
    map_free(&follow->relations, relation_free);
}

static struct pgs_tracked *next_partitioned(const struct pgs_follow *follow, size_t *at)
{
    struct pgs_tracked *tracked;
    do
        tracked = map_next(&follow->tracked, at);
    while (tracked && !(tracked->epoch && tracked->table->partitioned));
    return tracked;
}

/* A leaf that no followed table has may be a new partition of one. */
static bool find_table(struct pgs_follow *follow, struct pgs_relation *relation, struct error *err)
{
    uint32_t oid = relation->message.oid;
    size_t at = 0;
    relation->tracked = map_get(&follow->by_leaf, &oid, sizeof oid);
    if (relation->tracked || !next_partitioned(follow, &at))
        return true;
    bool seen;
    if (!pgs_probe_await(follow, oid, &seen, err))
        return false;
    struct pgs_tracked *suspect;
    for (at = 0; !seen && (suspect = next_partitioned(follow, &at));)
        pgs_notice_lose(follow, suspect, "it may have a partition that cannot be seen yet");
    return pgs_probe_root(follow, oid, &relation->tracked, err);
}

static bool catch_up(struct pgs_follow *follow, struct pgs_tracked *tracked, uint32_t leaf,
                     struct error *err)
{
    if (tracked->sight.taken ? pgs_sight_has(&tracked->sight, follow->xid)
                             : !tracked->unlooked && pgs_sight_has(&follow->sight, follow->xid))
        return true;
    bool seen;
    if (!pgs_probe_await(follow, leaf, &seen, err))
        return false;
    if (!seen) {
        pgs_notice_lose(follow, tracked, UNSEEN);
        return true;
    }
    if (pgs_sight_take(follow->pg, &tracked->sight, err) && pgs_probe_table(follow, tracked, err))
        return true;
    tracked->sight.taken = false;
    tracked->unlooked = true;
    return false;
}

static struct table_name name_in(const struct pgs_relation *relation)
{
    return (struct table_name){relation->message.schema, relation->message.name};
}

/* Any other rename, such as half of a swap, is left to the next look, which sees all the names. */
static bool choose_name(struct pgs_follow *follow, const struct pgs_relation *relation,
                        struct table_name *out, struct error *err)
{
    const struct pgs_tracked *tracked = relation->tracked;
    struct table_name later = tracked->ahead->schema->name;
    bool passed_on = false;
    *out = tracked->table->schema->name;
    if (tracked->table->partitioned || table_name_equal(*out, later) ||
        !table_name_equal(name_in(relation), later) ||
        pgs_tracked_namesake(follow, tracked->oid, later))
        return true;
    if (!pgs_probe_name(follow, *out, &passed_on, err))
        return false;
    if (!passed_on)
        *out = later;
    return true;
}

/* Whether the rows were written after the table was renamed to a name that is not wanted. */
static bool has_left(const struct pgs_follow *follow, const struct pgs_relation *relation)
{
    const struct pgs_tracked *tracked = relation->tracked;
    struct table_name name = pgs_tracked_name(tracked);
    return !tracked->table->partitioned && !table_name_equal(name_in(relation), name) &&
           !filter_matches(follow->options.filter, name_in(relation), false) &&
           (tracked->gone ||
            (tracked->ahead && !table_name_equal(tracked->ahead->schema->name, name)));
}

/* A table that is bound for a copy or a drop still gives the rows that come before that. */
static bool evolve(struct pgs_follow *follow, struct pgs_relation *relation, struct error *err)
{
    struct pgs_tracked *tracked = relation->tracked;
    struct pgs_verdict verdict = tracked->verdict;
    if (has_left(follow, relation)) {
        pgs_notice_end(follow, tracked, RECORD_DROP, NULL);
        tracked->stamp = 0;
        follow->must_list = true;
        return true;
    }
    if (verdict.xid && !pgs_xid_precedes(follow->xid, verdict.xid))
        pgs_notice_lose(follow, tracked, verdict.reason);
    if (verdict.reason || !tracked->ahead)
        return true;
    struct table_name name;
    if (!choose_name(follow, relation, &name, err))
        return false;
    struct pgs_table *stage =
        pgs_table_between(tracked->table, tracked->ahead, &relation->message, follow->xid, name);
    if (!stage)
        pgs_notice_lose(follow, tracked, "the log does not show which of its columns is which");
    return !stage || pgs_notice_alter(follow, tracked, stage, err);
}

/* Whether an update or a delete would say which row it means. With no identity there is none. */
static bool identifies(const struct pgs_relation *relation, const bool *in_key)
{
    size_t flagged = 0;
    size_t covered = 0;
    for (size_t i = 0; i < relation->message.attribute_count; i++) {
        flagged += relation->message.attributes[i].in_identity;
        covered += relation->message.attributes[i].in_identity && in_key[relation->places[i]];
    }
    size_t key_count = relation->tracked->table->schema->key_count;
    return relation->message.identity == PGS_IDENTITY_FULL || !flagged ||
           (key_count && covered == key_count);
}

static void plan(struct pgs_follow *follow, struct pgs_relation *relation)
{
    const struct listener *listener = &follow->options.listener;
    struct pgs_tracked *tracked = relation->tracked;
    const struct schema *schema = tracked->table->schema;
    if (!pgs_relation_fits(tracked->table, &relation->message, relation->places)) {
        const char *reason = tracked->verdict.reason;
        pgs_notice_lose(follow, tracked, reason ? reason : "its columns were changed");
        return;
    }
    free(relation->uses);
    free(relation->keeps);
    relation->uses = mem_new(schema->column_count + 1, sizeof *relation->uses);
    relation->keeps = mem_new(schema->column_count + 1, sizeof *relation->keeps);
    for (size_t i = 0; i < schema->key_count; i++)
        relation->keeps[schema->key[i]] = true;
    if (!identifies(relation, relation->keeps)) {
        pgs_notice_lose(follow, tracked, "its replica identity was changed");
        return;
    }
    relation->filtered = relation->has_enums = false;
    for (size_t i = 0; i < schema->column_count; i++) {
        enum column_use use =
            listener->column_use
                ? listener->column_use(listener->context, tracked->epoch, schema->columns[i].name)
                : COLUMN_USED;
        relation->uses[i] = (uint8_t)use;
        relation->keeps[i] |= listener->in_full || !schema->key_count || use == COLUMN_COMPARED;
        relation->filtered |= use == COLUMN_COMPARED;
        relation->has_enums |= tracked->table->columns[i].label_count > 0;
    }
    relation->generates = pgs_generator_needed(tracked->table);
    relation->bound = true;
}

static bool bind(struct pgs_follow *follow, struct pgs_relation *relation, struct error *err)
{
    struct pgs_tracked *tracked = relation->tracked;
    if (!catch_up(follow, tracked, relation->message.oid, err) ||
        (tracked->epoch && !evolve(follow, relation, err)) || !pgs_notices_flush(follow, err))
        return false;
    if (tracked->epoch)
        plan(follow, relation);
    if (!tracked->epoch)
        relation->tracked = NULL;
    relation->generation = follow->generation;
    return true;
}

bool pgs_relations_bind(struct pgs_follow *follow, uint32_t oid, struct pgs_relation **out,
                        struct error *err)
{
    struct pgs_relation *relation = map_get(&follow->relations, &oid, sizeof oid);
    *out = NULL;
    if (!relation)
        return error_set(err, ERROR_DATA, "the log has a change of table %u but not its definition",
                         oid);
    if (relation->generation != follow->generation) {
        /* Most often it is some other table that has changed. */
        struct pgs_tracked *owner = map_get(&follow->by_leaf, &oid, sizeof oid);
        relation->bound = relation->bound && owner && owner->changed <= relation->generation;
        if (!find_table(follow, relation, err))
            return false;
        relation->generation = follow->generation;
    }
    if (!relation->tracked || (follow->lsn < relation->tracked->start_lsn &&
                               pgs_cut_has(relation->tracked->cut, follow->xid)))
        return true;
    if (!relation->bound && !bind(follow, relation, err))
        return false;
    *out = relation->tracked ? relation : NULL;
    return true;
}

void pgs_relations_doubt(struct pgs_follow *follow, struct pgs_relation *relation)
{
    relation->bound = relation->tracked->sight.taken = false;
    relation->tracked->unlooked = follow->must_list = true;
}
