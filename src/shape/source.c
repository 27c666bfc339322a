#include <stdlib.h>

#include "base/mem.h"
#include "shape/guard.h"
#include "shape/relay.h"
#include "shape/seal.h"
#include "shape/source_private.h"

/* With plain options it has neither a ledger nor a relay, and records go straight through. */
struct shaped_log {
    const struct source_ops *ops;
    struct source_log *inner;
    struct ledger *ledger;
    struct relay *relay;
};

struct reading {
    struct shape *shape;
    struct arena arena;
    row_consumer *consume;
    void *context;
};

static struct shaped_source *shaped(struct source *source)
{
    return (struct shaped_source *)source;
}

static const struct source_ops *inner_ops(struct source_conn *conn)
{
    return shaped_conn(conn)->source->inner->ops;
}

static void source_free(struct source *source)
{
    struct source *inner = shaped(source)->inner;
    inner->ops->free(inner);
    free(source);
}

static void check(struct source *source, struct stop *stop, struct report *report)
{
    struct source *inner = shaped(source)->inner;
    inner->ops->check(inner, stop, report);
}

static const char *outdated(struct source *source, struct schema *schema)
{
    const struct shape_options *options = shaped(source)->options;
    if (!schema->origin && shape_options_are_plain(options))
        return NULL;
    struct error misfit;
    struct shape *shape = shape_again(options, schema, &misfit);
    const char *reason = shape ? shape_outdates(shape, schema) : "its rules changed";
    shape_free(shape);
    return reason;
}

static bool permits(struct source *source, struct schema *schema, bool flows, struct error *err)
{
    return guard_permits(shaped(source)->options, schema, flows, err);
}

static void log_free(struct source_log *handle)
{
    struct shaped_log *log = (struct shaped_log *)handle;
    if (log->inner)
        log->ops->log_free(log->inner);
    relay_free(log->relay);
    ledger_free(log->ledger);
    free(log);
}

/* A view of the checkpoint, with the schemas as the inner source has them. */
static struct checkpoint unshape(const struct checkpoint *checkpoint, struct arena *arena)
{
    struct checkpoint raw = *checkpoint;
    raw.tables = (struct table **)arena_new(arena, raw.table_count, sizeof(struct table *));
    for (size_t i = 0; i < raw.table_count; i++) {
        struct table *table = arena_copy(arena, checkpoint->tables[i], sizeof *table);
        table->schema = schema_origin(table->schema);
        table->copy.schema = schema_origin(table->copy.schema);
        raw.tables[i] = table;
    }
    return raw;
}

static struct source_log *log_new(struct source *source, const struct checkpoint *checkpoint,
                                  struct listener listener, struct error *err)
{
    const struct shape_options *options = shaped(source)->options;
    struct source *inner = shaped(source)->inner;
    struct shaped_log *log = mem_new(1, sizeof *log);
    log->ops = inner->ops;
    if (!shape_options_are_plain(options)) {
        log->ledger = ledger_new(options, checkpoint, err);
        if (!log->ledger) {
            free(log);
            return NULL;
        }
        log->relay = relay_new(options, inner->ops, log->ledger, checkpoint, listener);
        listener = relay_listener(log->relay);
    }
    struct arena arena = {0};
    struct checkpoint raw = unshape(checkpoint, &arena);
    log->inner = inner->ops->log_new(inner, &raw, listener, err);
    arena_free(&arena);
    if (log->inner)
        return (struct source_log *)log;
    log_free((struct source_log *)log);
    return NULL;
}

static void log_run(struct source_log *handle, struct stop *stop, struct error *err)
{
    struct shaped_log *log = (struct shaped_log *)handle;
    log->ops->log_run(log->inner, stop, err);
}

static void log_stored(struct source_log *handle, const char *position)
{
    struct shaped_log *log = (struct shaped_log *)handle;
    log->ops->log_stored(log->inner, position);
}

static struct source_conn *conn_open(struct source *source, struct stop *stop, struct error *err)
{
    struct source *inner = shaped(source)->inner;
    struct source_conn *opened = inner->ops->connect(inner, stop, err);
    if (!opened)
        return NULL;
    struct shaped_conn *conn = mem_new(1, sizeof *conn);
    *conn = (struct shaped_conn){.source = shaped(source), .inner = opened};
    return (struct source_conn *)conn;
}

static void conn_close(struct source_conn *handle)
{
    struct shaped_conn *conn = shaped_conn(handle);
    if (!conn)
        return;
    inner_ops(handle)->close(conn->inner);
    shape_free(conn->shape);
    schema_release(conn->copied);
    free(conn);
}

static bool survey(struct source_conn *conn, struct survey *out, struct error *err)
{
    return inner_ops(conn)->survey(shaped_conn(conn)->inner, out, err);
}

static char *position(struct source_conn *conn, struct error *err)
{
    return inner_ops(conn)->position(shaped_conn(conn)->inner, err);
}

static bool continues(struct source_conn *conn, const char *from, struct error *err)
{
    return inner_ops(conn)->continues(shaped_conn(conn)->inner, from, err);
}

static bool quiet(struct source_conn *conn, const char *from, const char *to, bool *out,
                  struct error *err)
{
    return inner_ops(conn)->quiet(shaped_conn(conn)->inner, from, to, out, err);
}

static bool retention(struct source_conn *conn, const char *from, struct retention *out,
                      struct error *err)
{
    return inner_ops(conn)->retention(shaped_conn(conn)->inner, from, out, err);
}

static bool act_on_slot(struct source_conn *conn, const struct slot_claim *claim,
                        enum slot_action action, struct slot_state *out, struct error *err)
{
    return inner_ops(conn)->slot->act(shaped_conn(conn)->inner, claim, action, out, err);
}

static bool copy_begin(struct source_conn *conn, struct source_log *handle, struct table_name name,
                       uint64_t epoch, struct copy *out, struct error *err)
{
    struct shaped_log *log = (struct shaped_log *)handle;
    bool ok = log->ops->copy_begin(shaped_conn(conn)->inner, log->inner, name, epoch, out, err);
    struct schema *shown = log->ledger ? ledger_settle(log->ledger, epoch, ok) : NULL;
    if (shown) {
        schema_release(out->schema);
        out->schema = shown;
    }
    return ok;
}

/* One call's copy and range, as the inner source knows them. */
struct raw_range {
    struct shape *shape; /* NULL if the table is shown as it is */
    struct copy copy;
    char *lower;
    char *upper;
};

static bool open_range(struct shaped_conn *conn, const struct copy *copy, struct key_range range,
                       struct raw_range *out, struct error *err)
{
    const struct shape_options *options = conn->source->options;
    *out = (struct raw_range){.copy = *copy};
    out->copy.schema = schema_origin(copy->schema);
    if (copy->schema->origin && conn->copied != copy->schema) {
        struct shape *shape = shape_again(options, copy->schema, err);
        if (!shape)
            return false;
        shape_free(conn->shape);
        schema_release(conn->copied);
        conn->shape = shape;
        conn->copied = schema_hold(copy->schema);
    }
    out->shape = copy->schema->origin ? conn->shape : NULL;
    if (out->shape && out->shape->hides_key)
        return seal_open(options->mask_key, range.lower, &out->lower, err) &&
               seal_open(options->mask_key, range.upper, &out->upper, err);
    out->lower = mem_strdup(range.lower);
    out->upper = mem_strdup(range.upper);
    return true;
}

static bool copy_split(struct source_conn *handle, const struct copy *copy, const char *lower,
                       uint64_t max_bytes, char **upper, struct error *err)
{
    struct shaped_conn *conn = shaped_conn(handle);
    struct raw_range raw;
    bool ok = open_range(conn, copy, (struct key_range){.lower = lower}, &raw, err) &&
              inner_ops(handle)->copy_split(conn->inner, &raw.copy, raw.lower, max_bytes,
                                            &raw.upper, err);
    if (ok && raw.shape && raw.shape->hides_key)
        *upper = seal_bound(conn->source->options->mask_key, raw.upper);
    else
        *upper = mem_strdup(raw.upper);
    free(raw.lower);
    free(raw.upper);
    return ok;
}

static bool pass_row(void *context, const struct value *row, struct error *err)
{
    struct reading *reading = context;
    if (shape_test(reading->shape, row) != WHERE_YES)
        return true;
    arena_reset(&reading->arena);
    return reading->consume(reading->context,
                            shape_row(reading->shape, row, false, &reading->arena), err);
}

static bool copy_read(struct source_conn *handle, const struct copy *copy, struct key_range range,
                      row_consumer *consume, void *context, struct error *err)
{
    struct shaped_conn *conn = shaped_conn(handle);
    struct raw_range raw;
    bool ok = open_range(conn, copy, range, &raw, err);
    struct reading reading = {.shape = raw.shape, .consume = consume, .context = context};
    bool shapes = raw.shape && raw.shape->changes_rows;
    ok = ok && inner_ops(handle)->copy_read(
                   conn->inner, &raw.copy, (struct key_range){raw.lower, raw.upper},
                   shapes ? pass_row : consume, shapes ? &reading : context, err);
    arena_free(&reading.arena);
    free(raw.lower);
    free(raw.upper);
    return ok;
}

struct source *shaped_source_new(struct source *inner, const struct shape_options *options)
{
    struct shaped_source *source = mem_new(1, sizeof *source);
    source->ops = (struct source_ops){
        .free = source_free,
        .check = check,
        .covers = inner->ops->covers,
        .is_blank = inner->ops->is_blank,
        .widens = inner->ops->widens,
        .describe = inner->ops->describe,
        .locate = inner->ops->locate,
        .outdated = outdated,
        .permits = permits,
        .log_new = log_new,
        .log_run = log_run,
        .log_stored = inner->ops->log_stored ? log_stored : NULL,
        .log_free = log_free,
        .connect = conn_open,
        .close = conn_close,
        .survey = survey,
        .position = position,
        .continues = continues,
        .quiet = inner->ops->quiet ? quiet : NULL,
        .retention = retention,
        .copy_begin = copy_begin,
        .copy_split = copy_split,
        .copy_read = copy_read,
        .lock_right = inner->ops->lock_right,
        .audit = &shaped_audit_ops,
    };
    if (inner->ops->slot) {
        source->slot_ops = *inner->ops->slot;
        source->slot_ops.act = act_on_slot;
        source->ops.slot = &source->slot_ops;
    }
    source->base.ops = &source->ops;
    source->inner = inner;
    source->options = options;
    return &source->base;
}
