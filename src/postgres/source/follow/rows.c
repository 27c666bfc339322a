/* An update leaves out each toasted value that it did not change, and its old row has only the
 * replica identity, or is not there at all if that stayed. A sink can patch a row with that, and
 * move one. Only a journal's new row and a row that enters a filter need the values themselves,
 * which are then read from the source. */
#include <unistr.h>

#include "postgres/source/cell.h"
#include "postgres/source/follow/private.h"

/* In the schema's order, with PGS_DATUM_UNCHANGED for all that is not known. */
struct images {
    struct pgs_datum *before;
    struct pgs_datum *after;
};

static bool is_known(const struct pgs_datum *datum)
{
    return datum->kind != PGS_DATUM_UNCHANGED;
}

static bool is_same(const struct pgs_datum *a, const struct pgs_datum *b)
{
    return is_known(a) && a->kind == b->kind && span_equal(a->text, b->text);
}

static struct pgs_datum *spread(struct pgs_follow *follow, const struct pgs_relation *relation,
                                const struct pgs_tuple *tuple, bool key_only)
{
    size_t count = relation->tracked->table->schema->column_count;
    struct pgs_datum *row = arena_alloc(&follow->scratch, count * sizeof *row);
    for (size_t i = 0; i < count; i++)
        row[i] = (struct pgs_datum){.kind = PGS_DATUM_UNCHANGED};
    for (size_t i = 0; i < tuple->count; i++)
        if (!key_only || relation->message.attributes[i].in_identity)
            row[relation->places[i]] = tuple->datums[i];
    return row;
}

static void distrust_nulls(const struct pgs_relation *relation, struct pgs_datum *row)
{
    const struct pgs_table *table = relation->tracked->table;
    const struct pgs_leaf *leaf = pgs_table_leaf(table, relation->message.oid);
    for (size_t i = 0; i < table->schema->column_count; i++)
        if (row[i].kind == PGS_DATUM_NULL && leaf->columns[i].has_missing)
            row[i].kind = PGS_DATUM_UNCHANGED;
}

static struct images read_images(struct pgs_follow *follow, const struct pgs_relation *relation,
                                 const struct pgs_message *message)
{
    struct images images = {0};
    if (message->kind != PGS_DELETE)
        images.after = spread(follow, relation, &message->after, false);
    if (message->kind == PGS_INSERT)
        return images;
    if (!message->before.datums) {
        images.before = spread(follow, relation, &message->after, true);
        return images;
    }
    images.before = spread(follow, relation, &message->before, message->before.key_only);
    if (follow->nulls_defaults)
        distrust_nulls(relation, images.before);
    for (size_t i = 0; images.after && i < relation->tracked->table->schema->column_count; i++)
        if (!is_known(&images.after[i]))
            images.after[i] = images.before[i];
    return images;
}

/* Whether the row has all the values that the log should have for it. */
static bool is_whole(const struct pgs_table *table, const struct pgs_datum *row)
{
    for (size_t i = 0; i < table->schema->column_count; i++)
        if (!is_known(&row[i]) && table->columns[i].logged)
            return false;
    return true;
}

static bool is_identified(const struct pgs_table *table, const struct pgs_datum *row)
{
    const struct schema *schema = table->schema;
    for (size_t i = 0; i < schema->key_count; i++)
        if (!is_known(&row[schema->key[i]]))
            return is_whole(table, row);
    return schema->key_count || is_whole(table, row);
}

static bool moves_key(const struct schema *schema, struct images images)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (!is_same(&images.before[schema->key[i]], &images.after[schema->key[i]]))
            return true;
    return false;
}

static bool may_enter_filter(const struct pgs_relation *relation, struct images images)
{
    const struct pgs_table *table = relation->tracked->table;
    bool shown = false;
    bool same = true;
    for (size_t i = 0; i < table->schema->column_count; i++) {
        if (relation->uses[i] != COLUMN_COMPARED)
            continue;
        shown = shown || is_known(&images.after[i]) || !table->columns[i].logged;
        same = same && is_same(&images.before[i], &images.after[i]);
    }
    return shown && !same;
}

/* A value that a later transaction wrote is good enough for a filter, since that transaction's
 * change is on its way. It may even be another row's, so a row that moves is read again. If the row
 * is gone, the filter may not need it. An event of a new key must show no later value. */
static bool complete_update(struct pgs_follow *follow, const struct pgs_relation *relation,
                            struct images images, struct error *err)
{
    const struct pgs_table *table = relation->tracked->table;
    size_t count = table->schema->column_count;
    if ((!follow->options.listener.in_full && !relation->filtered) || is_whole(table, images.after))
        return true;
    bool moves = moves_key(table->schema, images);
    if (!moves && !may_enter_filter(relation, images))
        return true;
    bool *wanted = arena_new(&follow->scratch, count, sizeof *wanted);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        wanted[i] = !is_known(&images.after[i]) && table->columns[i].logged &&
                    (relation->uses[i] != COLUMN_UNUSED || relation->generates);
        any = any || wanted[i];
    }
    enum pgs_found found = PGS_FOUND_EXACT;
    if (any && !pgs_probe_row(follow, relation, wanted, images.after, &found, err))
        return false;
    if (moves && follow->options.listener.in_full && found != PGS_FOUND_EXACT)
        pgs_notice_lose(follow, relation->tracked,
                        "the log left out a large value that the source may no longer have; "
                        "REPLICA IDENTITY FULL avoids this");
    return true;
}

/* `keeps` may be NULL for all. */
static bool decode_row(struct pgs_follow *follow, const struct schema *schema,
                       const struct pgs_datum *datums, const bool *keeps, const struct value **out,
                       struct error *err)
{
    if (!datums)
        return true;
    struct value *row = arena_alloc(&follow->scratch, schema->column_count * sizeof *row);
    *out = row;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (!is_known(&datums[i]) || (keeps && !keeps[i]))
            row[i] = (struct value){.kind = VALUE_ABSENT};
        else if (datums[i].kind == PGS_DATUM_NULL)
            row[i] = (struct value){.kind = VALUE_NULL};
        else if (!pgs_cell_decode(&schema->columns[i], datums[i].text, &follow->scratch, &row[i],
                                  err))
            return false;
    }
    return true;
}

static bool tell_row(struct pgs_follow *follow, const struct pgs_relation *relation,
                     struct images images, struct error *err)
{
    struct pgs_tracked *tracked = relation->tracked;
    const struct schema *schema = tracked->table->schema;
    struct record record = {
        .kind = !images.before  ? RECORD_INSERT
                : !images.after ? RECORD_DELETE
                                : RECORD_UPDATE,
        .epoch = tracked->epoch,
        .value_count = schema->column_count,
    };
    if (!decode_row(follow, schema, images.before, relation->keeps, &record.before, err) ||
        !decode_row(follow, schema, images.after, NULL, &record.after, err)) {
        pgs_notice_lose(follow, tracked, err->message);
        return true;
    }
    if (!relation->generates)
        return pgs_generator_pass(follow->generator, &record, err);
    struct pgs_logged_row row = {
        .table = tracked->table,
        .leaf_oid = relation->message.oid,
        .xid = follow->xid,
        .before = images.before,
        .after = images.after,
    };
    return pgs_generator_change(follow->generator, &record, &row, err);
}

static bool knows_labels(const struct pgs_relation *relation, const struct pgs_message *message)
{
    const struct pgs_table *table = relation->tracked->table;
    return !relation->has_enums || (pgs_labels_known(table, &message->before, relation->places) &&
                                    pgs_labels_known(table, &message->after, relation->places));
}

/* *out is NULL if the change is not wanted. */
static bool find_relation(struct pgs_follow *follow, const struct pgs_message *message,
                          struct pgs_relation **out, struct error *err)
{
    if (!pgs_relations_bind(follow, message->oid, out, err))
        return false;
    if (!*out)
        return true;
    const struct pgs_message *shown = &(*out)->message;
    size_t width = shown->attribute_count;
    if ((message->before.datums && message->before.count != width) ||
        (message->after.datums && message->after.count != width))
        return error_set(err, ERROR_DATA, "a row of %s.%s in the log does not have its %zu columns",
                         shown->schema, shown->name, width);
    if (knows_labels(*out, message))
        return true;
    pgs_relations_doubt(follow, *out);
    if (!pgs_relations_bind(follow, message->oid, out, err))
        return false;
    if (*out && !knows_labels(*out, message)) {
        pgs_notice_lose(follow, (*out)->tracked, "an enum label in the log was renamed since");
        *out = NULL;
    }
    return true;
}

static bool is_utf8(const struct pgs_tuple *tuple)
{
    for (size_t i = 0; i < tuple->count; i++)
        if (u8_check(tuple->datums[i].text.bytes, tuple->datums[i].text.size))
            return false;
    return true;
}

bool pgs_rows_change(struct pgs_follow *follow, const struct pgs_message *message,
                     struct error *err)
{
    struct pgs_relation *relation;
    if (!find_relation(follow, message, &relation, err))
        return false;
    if (!relation)
        return true;
    struct pgs_tracked *tracked = relation->tracked;
    arena_reset(&follow->scratch);
    struct images images = read_images(follow, relation, message);
    if (follow->raw_text && !(is_utf8(&message->before) && is_utf8(&message->after)))
        pgs_notice_lose(follow, tracked, "a text value is not valid UTF-8");
    else if (message->kind == PGS_INSERT ? !is_whole(tracked->table, images.after)
                                         : !is_identified(tracked->table, images.before))
        pgs_notice_lose(follow, tracked, "the log has too little of a changed row");
    else if (message->kind == PGS_UPDATE && !complete_update(follow, relation, images, err))
        return false;
    return !tracked->epoch || tell_row(follow, relation, images, err);
}

static size_t count_leaves(const struct pgs_table *table, const struct pgs_message *message)
{
    size_t count = 0;
    for (size_t i = 0; i < message->oid_count; i++)
        count += pgs_table_leaf(table, message->oids[i]) != NULL;
    return count;
}

/* A sink cannot tell which rows were in which partition, so only all of them can go at once. */
static bool truncate_table(struct pgs_follow *follow, struct pgs_tracked *tracked,
                           const struct pgs_message *message, struct error *err)
{
    if (count_leaves(tracked->table, message) < tracked->table->leaf_count) {
        pgs_notice_lose(follow, tracked, "some of its partitions were truncated");
        return true;
    }
    struct record record = {.kind = RECORD_TRUNCATE, .epoch = tracked->epoch};
    tracked->truncated_by = follow->xid;
    return (!tracked->verdict.reason || pgs_probe_verdict(follow, tracked, err)) &&
           pgs_generator_pass(follow->generator, &record, err);
}

bool pgs_rows_truncate(struct pgs_follow *follow, const struct pgs_message *message,
                       struct error *err)
{
    struct map truncated = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < message->oid_count; i++) {
        struct pgs_relation *relation;
        ok = pgs_relations_bind(follow, message->oids[i], &relation, err);
        if (relation)
            map_put(&truncated, &relation->tracked->oid, sizeof(uint32_t), relation->tracked);
    }
    struct pgs_tracked *tracked;
    for (size_t at = 0; ok && (tracked = map_next(&truncated, &at));)
        ok = !tracked->epoch || truncate_table(follow, tracked, message, err);
    map_free(&truncated, NULL);
    return ok;
}
