/* The comparison with the catalog, which finds the DDL that no row has shown. */
#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/catalog/publication.h"
#include "postgres/source/follow/private.h"

static bool list(struct pgs_follow *follow, struct error *err)
{
    arena_reset(&follow->listing_arena);
    follow->listing = (struct pgs_listing){0};
    return pgs_catalog_list(follow->pg, follow->options.publication, follow->options.filter,
                            &follow->listing_arena, &follow->listing, err);
}

/* A lock that is in the way is tried again at the next look. */
static bool prune(struct pgs_follow *follow, bool *done, struct error *err)
{
    const struct pgs_follow_options *options = &follow->options;
    *done = pgs_publication_prune(follow->pg, options->publication, options->stream,
                                  options->filter, err);
    return *done || err->kind == ERROR_BUSY;
}

/* The survey that follows tells the pipeline of the tables that there are to begin with. */
bool pgs_follow_attach(struct pgs_follow *follow, struct pg *pg, struct error *err)
{
    bool pruned;
    follow->pg = pg;
    follow->must_list = true;
    if (!pgs_probe_server(follow, err) || !prune(follow, &pruned, err) ||
        (!follow->seeded && !list(follow, err)))
        return false;
    for (size_t i = 0; !follow->seeded && i < follow->listing.count; i++) {
        const struct pgs_entry *entry = &follow->listing.entries[i];
        if (pgs_tracked_find(follow, entry->oid))
            continue;
        struct pgs_tracked *tracked = pgs_tracked_add(follow, entry->oid, entry->name);
        tracked->wanted = entry->wanted;
        tracked->stamp = entry->stamp;
    }
    follow->seeded = true;
    return true;
}

static bool has_moved(const struct pgs_tracked *tracked, const struct pgs_entry *entry)
{
    return !entry || entry->wanted != tracked->wanted ||
           !table_name_equal(entry->name, pgs_tracked_name(tracked));
}

static bool look_at(struct pgs_follow *follow, struct pgs_tracked *tracked, struct error *err)
{
    const struct pgs_entry *entry = pgs_listing_find(&follow->listing, tracked->oid);
    bool changed = !entry || entry->stamp != tracked->stamp || tracked->ahead;
    if (changed && tracked->table && !pgs_probe_table(follow, tracked, err))
        return false;
    tracked->unlooked = tracked->sight.taken = false;
    tracked->pending = has_moved(tracked, entry) || tracked->ahead || tracked->gone ||
                       (changed && !tracked->epoch && tracked->wanted);
    if (!entry || tracked->pending)
        return true;
    /* It looks as it did, but a new copy may have missed it while it had another name. */
    if (changed && tracked->epoch && tracked->stamp)
        pgs_notice_touch(follow, entry->name);
    tracked->stamp = entry->stamp;
    return true;
}

static bool look_at_all(struct pgs_follow *follow, bool *differs, struct error *err)
{
    for (size_t i = 0; i < follow->listing.count; i++) {
        const struct pgs_entry *entry = &follow->listing.entries[i];
        if (!pgs_tracked_find(follow, entry->oid))
            pgs_tracked_add(follow, entry->oid, entry->name);
    }
    struct pgs_tracked *tracked;
    for (size_t at = 0; (tracked = map_next(&follow->tracked, &at));) {
        if (!look_at(follow, tracked, err))
            return false;
        *differs = *differs || tracked->pending;
    }
    return true;
}

bool pgs_follow_look(struct pgs_follow *follow, bool *differs, struct error *err)
{
    uint64_t fingerprint = 0;
    bool pruned = true;
    *differs = false;
    bool ok = pgs_sight_take(follow->pg, &follow->sight, err) &&
              pgs_catalog_fingerprint(follow->pg, &fingerprint, err);
    if (ok && (follow->must_list || fingerprint != follow->fingerprint))
        ok = prune(follow, &pruned, err) && list(follow, err) && look_at_all(follow, differs, err);
    follow->sight.taken = ok;
    follow->fingerprint = fingerprint;
    follow->must_list = !ok || !pruned || *differs;
    *differs = *differs || follow->owed.size;
    return ok;
}

static bool is_listed(const struct pgs_follow *follow, struct table_name name)
{
    for (size_t i = 0; i < follow->listing.count; i++)
        if (follow->listing.entries[i].wanted &&
            table_name_equal(follow->listing.entries[i].name, name))
            return true;
    return false;
}

/* A name that passes from one table to another keeps its table in the sink, with all that users
 * have built on it, so neither of the two is renamed there. */
static bool can_go_on(const struct pgs_follow *follow, const struct pgs_tracked *tracked,
                      const struct pgs_entry *entry)
{
    if (!entry || !entry->wanted || tracked->gone)
        return false;
    if (!has_moved(tracked, entry))
        return true;
    return !tracked->verdict.reason && !is_listed(follow, pgs_tracked_name(tracked)) &&
           !pgs_tracked_namesake(follow, tracked->oid, entry->name);
}

/* Ends all that is known under a name that the table no longer has. */
static void settle_departure(struct pgs_follow *follow, struct pgs_tracked *tracked)
{
    const struct pgs_entry *entry = pgs_listing_find(&follow->listing, tracked->oid);
    struct table_name name = pgs_tracked_name(tracked);
    if (tracked->epoch ? can_go_on(follow, tracked, entry)
                       : !tracked->wanted || !has_moved(tracked, entry))
        return;
    bool followed = tracked->epoch != 0;
    if (followed)
        pgs_notice_end(follow, tracked, RECORD_DROP, NULL);
    /* That copies the table that has the name now, or drops one that had failed. */
    if (!followed || is_listed(follow, name))
        pgs_notice_touch(follow, name);
}

static bool settle_table(struct pgs_follow *follow, struct pgs_tracked *tracked, struct error *err)
{
    const struct pgs_entry *entry = pgs_listing_find(&follow->listing, tracked->oid);
    tracked->pending = false;
    if (!entry || tracked->gone) {
        pgs_tracked_remove(follow, tracked);
        return true;
    }
    tracked->stamp = entry->stamp;
    tracked->wanted = entry->wanted;
    if (tracked->epoch && tracked->verdict.reason)
        pgs_notice_lose(follow, tracked, tracked->verdict.reason);
    if (tracked->epoch)
        return !tracked->ahead || pgs_notice_alter(follow, tracked, tracked->ahead, err);
    pgs_tracked_rename(follow, tracked, tracked->ahead, entry->name);
    if (tracked->ahead)
        pgs_tracked_set(follow, tracked, tracked->ahead, 0);
    tracked->ahead = NULL;
    if (tracked->wanted)
        pgs_notice_touch(follow, entry->name);
    return true;
}

/* What is known of a table that was read or admitted after the look may lie beyond the log. */
static bool is_newer_than_look(const struct pgs_tracked *tracked)
{
    return tracked->unlooked || tracked->sight.taken;
}

bool pgs_follow_settle(struct pgs_follow *follow, bool *complete, struct error *err)
{
    struct pgs_tracked **due = mem_new(follow->tracked.count + 1, sizeof(struct pgs_tracked *));
    size_t count = 0;
    struct pgs_tracked *tracked;
    *complete = true;
    for (size_t at = 0; (tracked = map_next(&follow->tracked, &at));) {
        if (!tracked->pending)
            continue;
        const struct pgs_entry *entry = pgs_listing_find(&follow->listing, tracked->oid);
        if (!is_newer_than_look(tracked))
            due[count++] = tracked;
        else if (!tracked->epoch || tracked->ahead || has_moved(tracked, entry))
            *complete = false;
    }
    for (size_t i = 0; i < count; i++)
        settle_departure(follow, due[i]);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = settle_table(follow, due[i], err);
    free(due);
    return ok && pgs_notices_flush(follow, err);
}
