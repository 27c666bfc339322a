#include "warehouse/cascade.h"

#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/apply.h"
#include "warehouse/cascade_held.h"
#include "warehouse/cascade_run.h"
#include "warehouse/cascade_sql.h"

enum {
    MAX_BYTES = 1024 * 1024, /* of cascades and held changes */
    SHARED_EDGES = 200,      /* a plan this large takes no more roots */
};

struct cascades {
    struct cascade_plan plan; /* its arena also holds the seeds' fields */
    enum plan_mode mode;
    bool stamped;
    struct buffer seeds; /* struct seed */
    struct map keys;     /* PLAN_UPDATES: each one that a seed moves rows from or to */
    struct held held;
    size_t bytes;
};

static void clear(struct cascades *batch)
{
    arena_reset(&batch->plan.arena);
    batch->plan.size = (struct plan_size){0};
    batch->seeds.size = batch->bytes = 0;
    map_free(&batch->keys, NULL);
    cascade_held_free(&batch->held);
}

void cascade_discard(struct sink_conn *conn)
{
    map_free(&conn->cascade_statements, NULL);
    if (!conn->cascades)
        return;
    clear(conn->cascades);
    arena_free(&conn->cascades->plan.arena);
    buffer_free(&conn->cascades->seeds);
    free(conn->cascades);
    conn->cascades = NULL;
}

/* Each held change is applied ahead of the earlier cascades, unless it has to wait for them. */
static bool perform(struct sink_conn *conn, struct cascades *batch, struct error *err)
{
    struct cascade_plan *plan = &batch->plan;
    const struct seed *next = (const void *)batch->seeds.bytes;
    const struct seed *end = next + batch->seeds.size / sizeof *next;
    const char *sql = cascade_sql(plan, conn->onlooker.tell ? conn->options->stream : NULL);
    conn_begin(conn);
    if (batch->mode == PLAN_DELETES && !cascade_held_mark(conn, &batch->held, plan, err))
        return false;
    for (size_t i = 0; i < cascade_held_count(&batch->held); i++) {
        const struct held_change *change = cascade_held_at(&batch->held, i);
        const struct seed *first = next;
        while ((change->waits || batch->mode != PLAN_DELETES) && next < end &&
               next->stamp.version < change->stamp.version)
            next++;
        struct record record;
        if ((next > first && !cascade_run(conn, plan, sql, first, (size_t)(next - first), err)) ||
            !cascade_held_read(&batch->held, i, &record, err) ||
            !apply_record(conn, plan->tables[change->table].id, &record, change->stamp, err))
            return false;
    }
    return next == end || cascade_run(conn, plan, sql, next, (size_t)(end - next), err);
}

bool cascade_drain(struct sink_conn *conn, struct error *err)
{
    struct cascades *batch = conn->cascades;
    if (!batch)
        return true;
    bool ok = !batch->seeds.size || perform(conn, batch, err);
    clear(batch);
    return ok;
}

static bool drain_if_full(struct sink_conn *conn, struct error *err)
{
    const struct cascades *batch = conn->cascades;
    return batch->bytes + batch->held.records.size < MAX_BYTES || cascade_drain(conn, err);
}

bool cascade_order(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                   struct stamp stamp, struct error *err)
{
    if (record->kind == RECORD_TRUNCATE || record->kind == RECORD_ALTER)
        return cascade_drain(conn, err) && apply_record(conn, table_id, record, stamp, err);
    struct cascades *batch = conn->cascades;
    size_t table = batch ? cascade_plan_find_table(&batch->plan, table_id) : SIZE_MAX;
    if (table == SIZE_MAX)
        return apply_record(conn, table_id, record, stamp, err);
    /* A change that went ahead would hide the row's earlier state from a witness. */
    if (batch->stamped || conn->onlooker.tell)
        return cascade_drain(conn, err) && apply_record(conn, table_id, record, stamp, err);
    cascade_held_add(&batch->held, table, record, stamp);
    return drain_if_full(conn, err);
}

static bool describe(struct sink_conn *conn, uint32_t table_id, struct plan_table *out,
                     struct error *err)
{
    out->id = table_id;
    out->layout = apply_layout(conn, table_id, &out->relation, err);
    return out->layout != NULL;
}

static bool add_root(struct sink_conn *conn, const struct plan_root *root, struct error *err)
{
    struct cascades *batch = conn->cascades;
    struct plan_table *tables = mem_new(root->reach_count + 1, sizeof *tables);
    bool ok = true;
    for (size_t i = 0; ok && i <= root->reach_count; i++)
        ok = describe(conn, i ? root->reach[i - 1] : root->table_id, &tables[i], err);
    if (ok && batch->seeds.size) {
        struct plan_size size = batch->plan.size;
        if (size.edges < SHARED_EDGES && cascade_plan_add(&batch->plan, root, tables, err) &&
            cascade_plan_mode(&batch->plan) == batch->mode &&
            cascade_plan_is_stamped(&batch->plan) == batch->stamped) {
            free(tables);
            return true;
        }
        batch->plan.size = size;
        ok = cascade_drain(conn, err);
    }
    ok = ok && cascade_plan_add(&batch->plan, root, tables, err);
    batch->mode = cascade_plan_mode(&batch->plan);
    batch->stamped = cascade_plan_is_stamped(&batch->plan);
    free(tables);
    return ok;
}

static bool find_root(struct sink_conn *conn, const struct plan_root *root, size_t *at,
                      struct error *err)
{
    *at = cascade_plan_find_root(&conn->cascades->plan, root);
    if (*at != SIZE_MAX)
        return true;
    if (!add_root(conn, root, err))
        return false;
    *at = conn->cascades->plan.size.roots - 1;
    return true;
}

static bool add_value(const struct match_column *column, const struct value *value,
                      struct buffer *out, struct error *err)
{
    if (value->kind == VALUE_BAD_DATE)
        return error_set(err, ERROR_STALE,
                         "a cascade went through a date that does not exist, in column %s",
                         column->column->quoted);
    return encode_value(column->column, value, out, err);
}

/* Into conn->bytes. */
static bool encode_seed(struct sink_conn *conn, const struct plan_root *root,
                        const struct record *record, int64_t version, struct error *err)
{
    const struct match *match = &conn->cascades->plan.edges[root->edge].match;
    conn->bytes.size = 0;
    encode_version(version, &conn->bytes);
    for (size_t i = 0; i < match->count; i++)
        if (!add_value(&match->columns[i], &record->before[i], &conn->bytes, err))
            return false;
    for (size_t i = 0; i < match->count; i++)
        if (root->changed >> i & 1 &&
            !add_value(&match->columns[i], &record->after[i], &conn->bytes, err))
            return false;
    return true;
}

/* Notes the two keys of the update in conn->bytes. False if it may share one with an earlier
 * update; *alone if it may with any. */
static bool claim_keys(struct sink_conn *conn, size_t at, bool *alone)
{
    struct cascades *batch = conn->cascades;
    const struct plan_root *root = &batch->plan.roots[at];
    const struct match *match = &batch->plan.edges[root->edge].match;
    const uint8_t *before = conn->bytes.bytes + encode_field_size(conn->bytes.bytes);
    const uint8_t *after = before;
    for (size_t i = 0; i < match->count; i++)
        after += encode_field_size(after);
    struct buffer keys[2] = {0};
    for (size_t side = 0; side < 2; side++)
        buffer_add(&keys[side], &at, sizeof at);
    for (size_t i = 0; i < match->count; i++) {
        struct span old = {before, encode_field_size(before)};
        struct span new = old;
        before += old.size;
        if (root->changed >> i & 1) {
            new = (struct span){after, encode_field_size(after)};
            after += new.size;
        }
        *alone |= !cascade_match_fold(&match->columns[i], old, &keys[0]) ||
                  !cascade_match_fold(&match->columns[i], new, &keys[1]);
    }
    bool fresh = !*alone || !batch->seeds.size;
    for (size_t side = 0; side < 2; side++)
        fresh = fresh && !map_get(&batch->keys, keys[side].bytes, keys[side].size);
    for (size_t side = 0; side < 2; side++) {
        map_put(&batch->keys, keys[side].bytes, keys[side].size, batch);
        buffer_free(&keys[side]);
    }
    return fresh;
}

static bool gather(struct sink_conn *conn, const struct plan_root *root,
                   const struct record *record, struct stamp stamp, struct error *err)
{
    struct cascades *batch = conn->cascades;
    struct seed seed = {.stamp = stamp};
    bool alone = false;
    const struct seed *first = (const void *)batch->seeds.bytes;
    if (batch->stamped && batch->seeds.size && first->stamp.transaction != stamp.transaction &&
        !cascade_drain(conn, err))
        return false;
    for (;;) {
        if (!find_root(conn, root, &seed.root, err))
            return false;
        if (!encode_seed(conn, &batch->plan.roots[seed.root], record, stamp.version, err)) {
            err->table_id = root->table_id;
            return false;
        }
        if (batch->mode != PLAN_UPDATES || claim_keys(conn, seed.root, &alone))
            break;
        if (!cascade_drain(conn, err))
            return false;
    }
    seed.fields = arena_copy(&batch->plan.arena, conn->bytes.bytes, conn->bytes.size);
    buffer_add(&batch->seeds, &seed, sizeof seed);
    batch->bytes += sizeof seed + conn->bytes.size;
    return alone || batch->mode == PLAN_ALONE ? cascade_drain(conn, err) : drain_if_full(conn, err);
}

bool cascade_add(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                 const uint32_t *reach, size_t reach_count, struct stamp stamp, struct error *err)
{
    struct plan_table table;
    if (!describe(conn, table_id, &table, err))
        return false;
    const struct schema *schema = table.layout->schema;
    if (record->foreign_key >= schema->foreign_key_count ||
        record->value_count != schema->foreign_keys[record->foreign_key].column_count ||
        record->value_count > PLAN_MAX_KEY_COLUMNS) {
        error_set(err, ERROR_STALE, "a cascade does not fit the foreign keys of %s",
                  table.relation);
        err->table_id = table_id;
        return false;
    }
    struct plan_root root = {.table_id = table_id,
                             .foreign_key = record->foreign_key,
                             .deletes = record->kind == RECORD_CASCADE_DELETE,
                             .reach = reach,
                             .reach_count = reach_count};
    for (size_t i = 0; i < record->value_count; i++) {
        if (record->before[i].kind == VALUE_NULL)
            return true;
        if (!root.deletes && !value_equal(&record->before[i], &record->after[i]))
            root.changed |= UINT64_C(1) << i;
    }
    if (!root.deletes && !root.changed)
        return true;
    if (!conn->cascades)
        conn->cascades = mem_new(1, sizeof *conn->cascades);
    return gather(conn, &root, record, stamp, err);
}
