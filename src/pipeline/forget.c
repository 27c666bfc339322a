#include "pipeline/forget.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pipeline/scrub.h"

enum {
    PAUSE_MS = 500, /* for an agent that queued behind the last try */
};

struct attempt {
    struct arena arena;
    struct row_name name;
    bool journaled;
    struct scrub scrub;
    struct row_match in_table; /* its schema is NULL if there is no such holding */
    struct row_match in_copy;
    struct forgetting result;
};

const char *place_name(enum place place)
{
    static const char *const names[PLACE_COUNT] = {
        [PLACE_TABLE] = "table",
        [PLACE_HISTORY] = "history",
        [PLACE_SOFT_DELETES] = "soft_deletes",
        [PLACE_COPY] = "copy",
        [PLACE_PARKED] = "parked",
        [PLACE_PREPARED] = "prepared",
        [PLACE_JOURNAL] = "journal",
        [PLACE_STAGED] = "journal_copy",
    };
    return names[place];
}

static bool refuse_columns(const struct schema *schema, struct error *err)
{
    struct buffer options = {0};
    for (size_t i = 0; i < schema->key_count; i++)
        buffer_printf(&options, " --key %s=VALUE", schema->columns[schema->key[i]].name);
    error_set(err, ERROR_USAGE, "the columns given are not its key");
    error_hint(err, "Name the row with%s", buffer_text(&options));
    buffer_free(&options);
    return false;
}

static bool names_row(const struct row_name *name, const struct schema *schema)
{
    return schema && (!schema->key_count || row_name_is_key(name, schema));
}

/* Part of a key would erase other rows too. */
static bool find_matches(struct attempt *attempt, struct error *err)
{
    const struct erasure_scene *scene = attempt->scrub.scene;
    struct row_name *name = &attempt->name;
    struct schema *published = scene->published;
    struct schema *copied = scene->table->copy.schema;
    const char *repeated = row_name_repeated(name, published ? published : copied);
    if (repeated) {
        error_set(err, ERROR_USAGE, "--key gives column \"%s\" twice", repeated);
        return error_hint(err, "Run forget once for each row.");
    }
    if (scene->table->copy.parked_only) {
        row_name_follow_key(name, scene->table->schema, &attempt->arena);
        row_name_follow_key(name, published, &attempt->arena);
    }
    if ((published || copied) && !names_row(name, published) && !names_row(name, copied))
        return refuse_columns(published ? published : copied, err);
    attempt->result.is_checked = published || copied;
    if (scene->has_copy && !copied)
        return error_set(err, ERROR_BUSY, "its copy is just beginning");
    return (!published ||
            row_name_match(name, published, &attempt->arena, &attempt->in_table, err)) &&
           (!scene->has_copy ||
            row_name_match(name, copied, &attempt->arena, &attempt->in_copy, err));
}

static bool count_current(const struct attempt *attempt, enum holding holding, uint64_t *count,
                          struct error *err)
{
    const struct row_match *match =
        holding == HOLDING_COPY ? &attempt->in_copy : &attempt->in_table;
    const struct scrub *scrub = &attempt->scrub;
    return !match->schema || scrub->ops->count_current(scrub->erasure, holding, match, count, err);
}

static bool is_loading(const struct table *table)
{
    return table->state == TABLE_COPYING && !table->copy.end;
}

/* A table that has no epoch is copied before it streams again, so nothing rests on its rows. */
static bool judge(struct attempt *attempt, struct error *err)
{
    const struct scrub *scrub = &attempt->scrub;
    const struct table *table = scrub->scene->table;
    bool replaced = table->state == TABLE_COPYING && table->copy.end && !table->copy.parked_only;
    uint64_t in_table = 0;
    uint64_t in_copy = 0;
    if (!table->epoch)
        return true;
    if ((!replaced && !count_current(attempt, HOLDING_TABLE, &in_table, err)) ||
        !count_current(attempt, HOLDING_COPY, &in_copy, err))
        return false;
    bool stored = in_table || in_copy;
    if (scrub->needed || (scrub->cascaded && (stored || scrub->changes)))
        return error_set(
            err, ERROR_BUSY,
            "the row cannot be taken out of the changes that are parked for the table");
    attempt->result.live = scrub->prepared_row || scrub->fate == FATE_PRESENT ||
                           (scrub->fate == FATE_UNTOUCHED && stored);
    attempt->result.rests_on_table = scrub->fate == FATE_UNTOUCHED && !replaced;
    attempt->result.rests_on_copy = scrub->fate == FATE_UNTOUCHED && table->state == TABLE_COPYING;
    return true;
}

static bool erase(struct attempt *attempt, struct error *err)
{
    struct scrub *scrub = &attempt->scrub;
    struct forgetting *result = &attempt->result;
    const struct schema *published = attempt->in_table.schema;
    struct erased_rows rows = {0};
    if (published) {
        if (!scrub->ops->erase(scrub->erasure, HOLDING_TABLE, &attempt->in_table, result->live,
                               &rows, err))
            return false;
        bool history = published->presentation.mode == MODE_HISTORY;
        result->removed[PLACE_TABLE] = rows.current;
        result->removed[history ? PLACE_HISTORY : PLACE_SOFT_DELETES] = rows.past;
    }
    if (result->live)
        return true;
    if (attempt->in_copy.schema) {
        if (!scrub->ops->erase(scrub->erasure, HOLDING_COPY, &attempt->in_copy, false, &rows, err))
            return false;
        result->removed[PLACE_COPY] = rows.current;
    }
    if (!scrub_erase(scrub, attempt->journaled || is_loading(scrub->scene->table), err))
        return false;
    result->kept_deletion = scrub->kept_deletion;
    result->removed[PLACE_PARKED] = scrub->changes - result->kept_deletion;
    result->removed[PLACE_PREPARED] = scrub->prepared_changes;
    result->spent_bytes = scrub->spent_bytes;
    return true;
}

static void describe_removals(const struct forgetting *result, enum place first,
                              struct buffer *detail)
{
    for (enum place place = first; place < PLACE_COUNT; place++)
        if (result->removed[place])
            buffer_printf(detail, "%s%" PRIu64 " from %s", detail->size ? ", " : "removed ",
                          result->removed[place], place_name(place));
}

static bool commit(struct attempt *attempt, struct error *err)
{
    const struct forgetting *result = &attempt->result;
    struct buffer detail = {0};
    describe_removals(result, 0, &detail);
    if (!detail.size)
        buffer_add_text(&detail, "removed nothing");
    if (result->live)
        buffer_add_text(&detail, "; the row is live, and its current state is kept");
    if (attempt->scrub.scene->unsearched)
        buffer_printf(&detail, "; %s was not searched", attempt->scrub.scene->unsearched);
    bool ok = attempt->scrub.ops->commit(attempt->scrub.erasure, buffer_text(&detail), err);
    buffer_free(&detail);
    return ok;
}

static bool try_once(const struct sink_ops *ops, struct sink_conn *conn, uint32_t table_id,
                     const struct row_name *name, bool journaled, struct forgetting *out,
                     struct error *err)
{
    struct attempt attempt = {.name = *name,
                              .journaled = journaled,
                              .scrub = {.ops = ops->erasure, .name = &attempt.name}};
    struct scrub *scrub = &attempt.scrub;
    scrub->erasure = scrub->ops->open(conn, table_id, &scrub->scene, err);
    bool ok = scrub->erasure && find_matches(&attempt, err) && scrub_survey(scrub, err) &&
              judge(&attempt, err) && erase(&attempt, err) && commit(&attempt, err);
    if (ok) {
        *out = attempt.result;
        out->state = scrub->scene->table->state;
        out->target = mem_strdup(scrub->scene->target);
        out->unsearched = mem_strdup(scrub->scene->unsearched);
        out->abandoned_copies = scrub->scene->abandoned_copies;
    }
    scrub->ops->close(scrub->erasure);
    arena_free(&attempt.arena);
    return ok;
}

bool forget_row(struct sink *sink, uint32_t table_id, const struct row_name *name, bool journaled,
                int64_t patience_ms, struct forgetting *out, struct error *err)
{
    for (int64_t started_ms = clock_monotonic_ms();; stop_sleep(NULL, PAUSE_MS)) {
        struct sink_conn *conn = sink->ops->connect(sink, NULL, err);
        if (!conn)
            return false;
        bool ok = try_once(sink->ops, conn, table_id, name, journaled, out, err);
        sink->ops->close(conn);
        if (ok || (err->kind != ERROR_BUSY && err->kind != ERROR_STALE && err->kind != ERROR_RETRY))
            return ok;
        if (clock_monotonic_ms() - started_ms >= patience_ms)
            return err->kind != ERROR_RETRY &&
                   error_hint(err,
                              "Nothing was removed. Run forget again after `tailrace wait`, or "
                              "raise --timeout.");
    }
}

bool forget_record_journal(struct sink *sink, uint32_t table_id, const struct forgetting *result,
                           struct error *err)
{
    struct buffer detail = {0};
    describe_removals(result, PLACE_JOURNAL, &detail);
    if (!detail.size)
        return true;
    const struct sink_erasure_ops *ops = sink->ops->erasure;
    const struct erasure_scene *scene = NULL;
    struct sink_conn *conn = sink->ops->connect(sink, NULL, err);
    struct sink_erasure *erasure = conn ? ops->open(conn, table_id, &scene, err) : NULL;
    bool ok = erasure && ops->commit(erasure, buffer_text(&detail), err);
    if (erasure)
        ops->close(erasure);
    if (conn)
        sink->ops->close(conn);
    buffer_free(&detail);
    return ok;
}
