#include <assert.h>
#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/follow/private.h"
#include "postgres/source/position.h"

static struct pg *lend_connection(void *context, struct error *err)
{
    (void)err;
    const struct pgs_follow *follow = context;
    return follow->pg;
}

static bool pass_record(void *context, const struct record *record, struct error *err)
{
    const struct listener *listener = &((struct pgs_follow *)context)->options.listener;
    return listener->record(listener->context, record, err);
}

static void note_abandoned(void *context, uint32_t oid, uint64_t epoch)
{
    struct pgs_tracked *tracked = pgs_tracked_find(context, oid);
    if (tracked && tracked->epoch == epoch)
        pgs_notice_end(context, tracked, RECORD_RECOPY, "a generated column cannot be computed");
}

/* Takes the table over. */
static void begin(struct pgs_follow *follow, struct pgs_table *table, uint64_t epoch,
                  uint64_t start_lsn, const char *cut)
{
    struct table_name name = table->schema->name;
    struct pgs_tracked *tracked = pgs_tracked_find(follow, table->oid);
    if (!tracked)
        tracked = pgs_tracked_add(follow, table->oid, name);
    if (tracked->epoch)
        pgs_notice_end(follow, tracked,
                       table_name_equal(pgs_tracked_name(tracked), name) ? RECORD_SUPERSEDED
                                                                         : RECORD_DROP,
                       NULL);
    for (size_t i = 0; i < table->leaf_count; i++) {
        const uint32_t *oid = &table->leaves[i].oid;
        struct pgs_tracked *other = map_get(&follow->by_leaf, oid, sizeof *oid);
        if (other)
            pgs_notice_lose(follow, other, "a partition was attached or detached");
    }
    pgs_tracked_rename(follow, tracked, NULL, name);
    pgs_tracked_drop_ahead(tracked);
    pgs_tracked_set(follow, tracked, table, epoch);
    tracked->start_lsn = start_lsn;
    mem_replace(&tracked->cut, cut);
    tracked->stamp = 0;
    tracked->gone = tracked->sight.taken = false;
    tracked->wanted = tracked->unlooked = follow->must_list = true;
}

struct pgs_follow *pgs_follow_new(const struct pgs_follow_options *options,
                                  const struct checkpoint *checkpoint, struct error *err)
{
    struct pgs_follow *follow = mem_new(1, sizeof *follow);
    follow->options = *options;
    follow->generation = 1;
    follow->generator = pgs_generator_new((struct pgs_generator_hooks){
        .context = follow,
        .connection = lend_connection,
        .record = pass_record,
        .abandoned = note_abandoned,
    });
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *stored = checkpoint->tables[i];
        struct pgs_position start = {0};
        /* What mended it may be older than this follower's first look at the catalog. */
        if (table_may_mend(stored) && !stored->failed_in_sink && !stored->denied)
            pgs_notice_touch(follow, table_name_of(stored));
        if (!stored->schema)
            continue;
        struct pgs_table *table = pgs_table_from_schema(stored->schema, err);
        if (!table ||
            (stored->copy.start && !pgs_position_parse(stored->copy.start, &start, err))) {
            pgs_table_free(table);
            pgs_follow_free(follow);
            return NULL;
        }
        begin(follow, table, stored->epoch, start.lsn,
              stored->copy.start ? pgs_cut_of(stored->copy.start) : NULL);
    }
    return follow;
}

void pgs_follow_free(struct pgs_follow *follow)
{
    if (!follow)
        return;
    pgs_follow_forget(follow);
    pgs_relations_clear(follow);
    pgs_generator_free(follow->generator);
    buffer_free(&follow->sight.running);
    arena_free(&follow->listing_arena);
    arena_free(&follow->scratch);
    free(follow);
}

void pgs_follow_detach(struct pgs_follow *follow)
{
    pgs_generator_discard(follow->generator);
    pgs_notices_owe_again(follow);
    pgs_relations_clear(follow);
    follow->sight.taken = false;
    follow->pg = NULL;
}

void pgs_follow_forget(struct pgs_follow *follow)
{
    pgs_tracked_clear(follow);
    pgs_notices_clear(&follow->owed);
    pgs_notices_clear(&follow->told);
    follow->seeded = false;
    follow->must_list = true;
}

void pgs_follow_admit(struct pgs_follow *follow, struct schema *schema, uint64_t epoch,
                      uint64_t start_lsn, const char *cut)
{
    struct error damaged;
    struct pgs_table *table = pgs_table_from_schema(schema, &damaged);
    assert(table);
    const struct pgs_tracked *same = pgs_tracked_find(follow, table->oid);
    struct pgs_tracked *namesake = pgs_tracked_namesake(follow, table->oid, schema->name);
    /* An abandoned copy may be admitted after the one that replaces it. */
    if ((same && same->epoch > epoch && table_name_equal(pgs_tracked_name(same), schema->name)) ||
        (namesake && namesake->epoch > epoch)) {
        pgs_table_free(table);
        return;
    }
    if (namesake && namesake->epoch)
        pgs_notice_end(follow, namesake, RECORD_SUPERSEDED, NULL);
    begin(follow, table, epoch, start_lsn, cut);
}

bool pgs_follow_message(struct pgs_follow *follow, const struct pgs_message *message,
                        struct error *err)
{
    switch (message->kind) {
    case PGS_BEGIN:
        follow->lsn = message->lsn;
        follow->xid = message->xid;
        follow->xid_visible = false;
        return true;
    case PGS_COMMIT:
        return pgs_notices_flush(follow, err);
    case PGS_RELATION:
        pgs_relations_note(follow, message);
        return true;
    case PGS_INSERT:
    case PGS_UPDATE:
    case PGS_DELETE:
        return pgs_rows_change(follow, message, err);
    case PGS_TRUNCATE:
        return pgs_rows_truncate(follow, message, err);
    default:
        return true;
    }
}

void pgs_follow_committed(struct pgs_follow *follow)
{
    if (follow->told.size)
        pgs_notices_clear(&follow->told);
}
