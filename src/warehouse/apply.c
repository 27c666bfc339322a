#include "warehouse/apply.h"

#include <assert.h>
#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/alter.h"
#include "warehouse/arrays.h"
#include "warehouse/claim.h"
#include "warehouse/sql.h"

enum {
    /* Small enough to stay in cache on both sides, and to be built while the last one runs. */
    STATEMENT_BYTES = 256 * 1024,
    KEPT_BUFFER_BYTES = 1024 * 1024,
};

struct target {
    uint32_t table_id;
    struct layout *layout; /* its arena holds the strings below */
    const char *relation;
    const char *merge_sql;
    struct replacements replaced; /* since the last flush */
};

static void free_target(void *pointer)
{
    struct target *target = pointer;
    if (target)
        layout_free(target->layout);
    free(target);
}

static struct target *load_target(struct sink_conn *conn, uint32_t table_id, struct error *err)
{
    struct claim claim;
    conn_begin(conn);
    if (!claim_read(conn, table_id, &conn->scratch, &claim, err))
        return NULL;
    if (!claim.published) {
        error_set(err, ERROR_STALE, "%s was dropped or renamed in the warehouse", claim.relation);
        err->table_id = table_id;
        return NULL;
    }
    struct target *target = mem_new(1, sizeof *target);
    target->table_id = table_id;
    target->layout = claim.published;
    target->relation = arena_strdup(&target->layout->arena, claim.relation);
    target->merge_sql = sql_merge(&target->layout->arena, target->layout, claim.relation);
    map_put(&conn->targets, &table_id, sizeof table_id, target);
    return target;
}

/* conn->bytes gets the old key, the new key and the new row, each if there is one. */
static bool buffer_record(struct sink_conn *conn, struct target *target,
                          const struct record *record, int64_t version, struct error *err)
{
    const struct layout *layout = target->layout;
    struct buffer *bytes = &conn->bytes;
    if (record->value_count != layout->column_count)
        return error_set(err, ERROR_STALE, "a changed row has %zu columns, and %s has %zu",
                         record->value_count, target->relation, layout->column_count);
    bytes->size = 0;
    if (record->kind != RECORD_INSERT && !encode_key(layout, record->before, bytes, err))
        return false;
    size_t old_end = bytes->size;
    if (record->kind != RECORD_DELETE && !encode_key(layout, record->after, bytes, err))
        return false;
    size_t new_end = bytes->size;
    if (record->kind != RECORD_DELETE &&
        !encode_row(layout, record->after, &target->replaced, bytes, err))
        return false;

    struct span old_key = {bytes->bytes, old_end};
    struct span new_key = {bytes->bytes + old_end, new_end - old_end};
    struct span row = {bytes->bytes + new_end, bytes->size - new_end};
    bool same_key =
        old_key.size == new_key.size && memcmp(old_key.bytes, new_key.bytes, old_key.size) == 0;
    if (old_key.size && !same_key)
        changes_put(&conn->changes, target->table_id, 'd', version, old_key, (struct span){0});
    if (new_key.size)
        changes_put(&conn->changes, target->table_id, same_key ? 'u' : 'c', version, new_key, row);
    buffer_clear(bytes, KEPT_BUFFER_BYTES);
    return true;
}

bool apply_record(struct sink_conn *conn, uint32_t table_id, const struct record *record,
                  int64_t version, struct error *err)
{
    if (record->kind == RECORD_TRUNCATE || record->kind == RECORD_ALTER)
        return alter_apply(conn, table_id, record, err);
    assert(record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE ||
           record->kind == RECORD_DELETE);
    struct target *target = map_get(&conn->targets, &table_id, sizeof table_id);
    if (!target)
        target = load_target(conn, table_id, err);
    if (!target)
        return false;
    if (!buffer_record(conn, target, record, version, err)) {
        err->table_id = table_id;
        return false;
    }
    if (changes_bytes(&conn->changes) < conn->options->batch_bytes)
        return true;
    conn_begin(conn);
    apply_flush(conn);
    return conn_wait(conn, err);
}

/* How many of the changes go into the next statement. */
static size_t statement_length(struct change *const *changes, size_t count, size_t column_count)
{
    size_t bytes = 0;
    size_t length = 0;
    while (length < count && changes[length]->table_id == changes[0]->table_id) {
        bytes += changes[length]->key_size + changes[length]->row_size + 4 * column_count;
        if (bytes > STATEMENT_BYTES && length > 0)
            break;
        length++;
    }
    return length;
}

static void send_replacements(struct sink_conn *conn, struct target *target)
{
    if (!target->replaced.nuls && !target->replaced.dates)
        return;
    pg_send(conn->pg,
            "UPDATE _tailrace.targets SET replaced_nuls = replaced_nuls + $3,"
            " replaced_dates = replaced_dates + $4 WHERE stream = $1 AND table_id = $2",
            PG_PARAMS(conn_stream(conn), pg_int(target->table_id),
                      pg_int((int64_t)target->replaced.nuls),
                      pg_int((int64_t)target->replaced.dates)));
    target->replaced = (struct replacements){0};
}

void apply_flush(struct sink_conn *conn)
{
    struct arrays arrays = {0};
    struct change **changes = changes_sort(&conn->changes);
    size_t count = conn->changes.count;
    for (size_t at = 0; at < count;) {
        uint32_t table_id = changes[at]->table_id;
        struct target *target = map_get(&conn->targets, &table_id, sizeof table_id);
        size_t length = statement_length(changes + at, count - at, target->layout->column_count);
        pg_send_for(conn->pg, table_id, target->merge_sql,
                    arrays_build(&arrays, target->layout, changes + at, length));
        send_replacements(conn, target);
        conn_note_written(conn, table_id);
        at += length;
    }
    arrays_clear(&arrays);
    changes_clear(&conn->changes);
}

void apply_forget(struct sink_conn *conn, uint32_t table_id)
{
    assert(conn->changes.count == 0);
    free_target(map_remove(&conn->targets, &table_id, sizeof table_id));
}

void apply_discard(struct sink_conn *conn)
{
    changes_clear(&conn->changes);
    map_free(&conn->targets, free_target);
}

uint32_t apply_find_table(const struct sink_conn *conn, const char *relation)
{
    size_t at = 0;
    for (const struct target *target; (target = map_next(&conn->targets, &at));)
        if (strcmp(target->relation, relation) == 0)
            return target->table_id;
    return 0;
}
