/* The only rows here are in parked changes. Their edits wait in memory until the commit, so that
 * local.db is not locked, and the stream not held up, while `forget` searches the journal. */
#include "local/erasure.h"

#include <stdlib.h>

#include "base/mem.h"
#include "local/control.h"
#include "local/files.h"
#include "local/lock.h"
#include "local/stream.h"

struct edit {
    struct edit *next;
    int64_t id;
    struct buffer bytes; /* empty to remove the chunk */
};

struct sink_erasure {
    struct sink_conn *conn;
    struct erasure_scene scene;
    int64_t last_chunk;
    struct edit *edits;
};

static void erasure_close(struct sink_erasure *erasure)
{
    if (!erasure)
        return;
    while (erasure->edits) {
        struct edit *edit = erasure->edits;
        erasure->edits = edit->next;
        buffer_free(&edit->bytes);
        free(edit);
    }
    db_rollback(erasure->conn);
    lock_close(erasure->conn);
    checkpoint_free(&erasure->scene.checkpoint);
    free(erasure);
}

static void set_scene(struct sink_erasure *erasure, uint32_t table_id)
{
    struct sink_conn *conn = erasure->conn;
    struct erasure_scene *scene = &erasure->scene;
    erasure->last_chunk = db_run(conn, "SELECT max(id) FROM parked", NULL);
    local_read_checkpoint(conn, &scene->checkpoint);
    for (size_t i = 0; i < scene->checkpoint.table_count; i++)
        if (scene->checkpoint.tables[i]->id == table_id)
            scene->table = scene->checkpoint.tables[i];
    const struct table *table = scene->table;
    if (!table) {
        struct error spare;
        error_set(db_fail(conn, &spare), ERROR_STALE, "the table has just left the stream");
        return;
    }
    if (table->published)
        scene->published = table->contract ? table->contract : table->schema;
    scene->has_copy =
        table->state == TABLE_COPYING &&
        db_run(conn, "SELECT 1 FROM copies WHERE epoch = ?1", PARAMS(INT(table->epoch)));
}

static struct sink_erasure *erasure_open(struct sink_conn *conn, uint32_t table_id,
                                         const struct erasure_scene **scene, struct error *err)
{
    struct sink_erasure *erasure = mem_new(1, sizeof *erasure);
    struct error spare;
    erasure->conn = conn;
    *scene = &erasure->scene;
    files_require(conn);
    if (!lock_take(conn, LOCK_ERASURE, 0))
        error_set(db_fail(conn, &spare), ERROR_BUSY, "another \"tailrace forget\" is running");
    lock_table(conn, table_id, USE_ERASE);
    db_read(conn);
    set_scene(erasure, table_id);
    db_run(conn, "COMMIT", NULL);
    if (db_ok(conn, err))
        return erasure;
    erasure_close(erasure);
    return NULL;
}

static bool count_current(struct sink_erasure *erasure, enum holding holding,
                          const struct row_match *match, uint64_t *count, struct error *err)
{
    (void)erasure, (void)holding, (void)match, (void)err;
    *count = 0;
    return true;
}

static bool erase(struct sink_erasure *erasure, enum holding holding, const struct row_match *match,
                  bool only_past, struct erased_rows *out, struct error *err)
{
    (void)erasure, (void)holding, (void)match, (void)only_past, (void)err;
    *out = (struct erased_rows){0};
    return true;
}

static struct edit *find_edit(struct sink_erasure *erasure, int64_t id)
{
    struct edit *edit = erasure->edits;
    while (edit && edit->id != id)
        edit = edit->next;
    return edit;
}

static bool edit_chunk(struct sink_erasure *erasure, sqlite3_stmt *row, parked_editor *editor,
                       void *context, struct error *err)
{
    int64_t id = sqlite3_column_int64(row, 0);
    struct edit *edit = find_edit(erasure, id);
    if (edit && !edit->bytes.size)
        return true;
    struct buffer epochs = {0};
    struct buffer replacement = {0};
    bool changed = false;
    for (const char *next = row_text(row, 1); *next == '[' || *next == ',';) {
        char *end = NULL;
        buffer_add(&epochs, &(uint64_t){strtoull(next + 1, &end, 10)}, sizeof(uint64_t));
        next = end;
    }
    bool ok =
        editor(context, (const void *)epochs.bytes, epochs.size / sizeof(uint64_t),
               edit ? buffer_span(&edit->bytes) : row_bytes(row, 2), &replacement, &changed, err);
    buffer_free(&epochs);
    if (!ok || !changed) {
        buffer_free(&replacement);
        return ok;
    }
    if (!edit) {
        edit = mem_new(1, sizeof *edit);
        *edit = (struct edit){.next = erasure->edits, .id = id};
        erasure->edits = edit;
    }
    buffer_free(&edit->bytes);
    edit->bytes = replacement;
    return true;
}

static bool edit_parked(struct sink_erasure *erasure, const uint64_t *skipped, size_t skipped_count,
                        parked_editor *edit, void *context, struct error *err)
{
    struct sink_conn *conn = erasure->conn;
    sqlite3_stmt *rows = db_query(
        conn,
        "SELECT id, epochs, bytes FROM parked WHERE id <= ?2 AND EXISTS (SELECT 1"
        " FROM json_each(epochs) WHERE value NOT IN (SELECT value FROM json_each(?1))) ORDER BY id",
        PARAMS(TEXT(db_numbers(conn, skipped, skipped_count)), INT(erasure->last_chunk)));
    while (db_next(conn, rows))
        if (!edit_chunk(erasure, rows, edit, context, err)) {
            db_done(rows);
            return false;
        }
    return db_ok(conn, err);
}

/* Earlier states of a page stay in the write-ahead log until that is emptied. */
static bool erasure_commit(struct sink_erasure *erasure, const char *detail, struct error *err)
{
    struct sink_conn *conn = erasure->conn;
    db_write(conn);
    for (const struct edit *edit = erasure->edits; edit; edit = edit->next)
        if (edit->bytes.size)
            db_run(conn, "UPDATE parked SET bytes = ?2 WHERE id = ?1",
                   PARAMS(INT(edit->id), BLOB(buffer_span(&edit->bytes))));
        else
            db_run(conn, "DELETE FROM parked WHERE id = ?1", PARAMS(INT(edit->id)));
    local_control_ops.record(conn,
                             &(struct trail_entry){.event = TRAIL_FORGET,
                                                   .table = table_name_of(erasure->scene.table),
                                                   .detail = detail});
    return db_end(conn, err) && db_empty_log(conn, err);
}

const struct sink_erasure_ops local_erasure_ops = {
    .open = erasure_open,
    .close = erasure_close,
    .count_current = count_current,
    .erase = erase,
    .edit_parked = edit_parked,
    .commit = erasure_commit,
};
