/* parking.c has the format. */
#include "pipeline/scrub.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mem.h"
#include "model/stamp.h"

/* One reading of all the chunks. */
struct pass {
    struct scrub *scrub;
    bool erasing;
    uint64_t kept_change; /* the number of the one after which the deletion stays, or 0 */
    struct record_reader *reader;
    struct map tables;   /* epoch to struct table, of those that can have changes coming */
    struct map prepared; /* a prepared transaction's epoch to its struct trace */
    struct trace parked;
};

static const struct table *table_of(const struct pass *pass, uint64_t epoch)
{
    return map_get(&pass->tables, &epoch, sizeof epoch);
}

static bool is_parking(const struct table *table)
{
    return table && table->state == TABLE_COPYING;
}

/* As parking_replay and a prepared transaction's commit would judge it. */
static bool is_spent(const struct pass *pass, const struct record *record,
                     const struct stamp *stamp)
{
    const struct table *table = table_of(pass, record->epoch);
    if (record->kind == RECORD_PROVENANCE)
        return false;
    if (stamp)
        return !is_parking(table) || stamp->version <= table->copy.version;
    return !table && (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE ||
                      record->kind == RECORD_DELETE);
}

static void add_record(const struct record *record, const struct stamp *stamp, struct buffer *out)
{
    if (stamp)
        stamp_pack(*stamp, out);
    record_pack(record, out);
}

static void add_remains(const struct pass *pass, struct trace *trace, const struct record *record,
                        const struct stamp *stamp, struct buffer *out)
{
    struct record left;
    if (stamp && trace->changes == pass->kept_change && trace->fate == FATE_GONE) {
        left = trace_deletion(trace);
        add_record(&left, stamp, out);
        pass->scrub->kept_deletion = true;
    }
    if (trace_remainder(trace, record, &left))
        add_record(&left, stamp, out);
}

static bool edit_records(struct pass *pass, struct trace *trace, struct span bytes,
                         struct buffer *out, struct error *err)
{
    struct stamp read = {0};
    const struct stamp *stamp = trace == &pass->parked ? &read : NULL;
    for (struct cursor in = {bytes.bytes, bytes.size}; in.left;) {
        struct span whole = {in.next, in.left};
        struct record record;
        if ((stamp && !stamp_unpack(&in, &read)) || !record_unpack(pass->reader, &in, &record, err))
            return error_set(err, ERROR_DATA, "the stream's parked changes are damaged");
        whole.size -= in.left;
        bool touches = false;
        if (is_spent(pass, &record, stamp))
            pass->scrub->spent_bytes += pass->erasing ? whole.size : 0;
        else if (!trace_step(trace, &record, &touches, err))
            return false;
        else if (pass->erasing && touches)
            add_remains(pass, trace, &record, stamp, out);
        else if (pass->erasing)
            buffer_add(out, whole.bytes, whole.size);
    }
    return true;
}

/* NULL if nothing has a use for the chunk. */
static struct trace *trace_of(struct pass *pass, const uint64_t *epochs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_parking(table_of(pass, epochs[i])))
            return &pass->parked;
    return count ? map_get(&pass->prepared, epochs, sizeof *epochs) : NULL;
}

static bool edit_chunk(void *context, const uint64_t *epochs, size_t epoch_count, struct span bytes,
                       struct buffer *replacement, bool *changed, struct error *err)
{
    struct pass *pass = context;
    struct scrub *scrub = pass->scrub;
    struct trace *trace = trace_of(pass, epochs, epoch_count);
    if (!trace)
        scrub->spent_bytes += pass->erasing ? bytes.size : 0;
    else if (!edit_records(pass, trace, bytes, replacement, err))
        return false;
    *changed = pass->erasing && !span_equal(bytes, buffer_span(replacement));
    return true;
}

static bool start_traces(struct pass *pass, struct error *err)
{
    const struct scrub *scrub = pass->scrub;
    const struct table *table = scrub->scene->table;
    struct schema *first = table->copy.parked_only ? scrub->scene->published : table->copy.schema;
    if (!trace_start(&pass->parked, scrub->name, table->epoch, first, err))
        return false;
    for (const struct prepared *next = scrub->scene->checkpoint.prepared; next; next = next->next) {
        struct trace *trace = mem_new(1, sizeof *trace);
        map_put(&pass->prepared, &next->epoch, sizeof next->epoch, trace);
        if (!trace_start(trace, scrub->name, table->epoch, table->schema, err))
            return false;
    }
    return true;
}

static bool run_pass(struct pass *pass, struct error *err)
{
    const struct scrub *scrub = pass->scrub;
    const struct checkpoint *checkpoint = &scrub->scene->checkpoint;
    struct buffer others = {0};
    pass->reader = record_reader_new();
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        struct table *table = checkpoint->tables[i];
        if (table->epoch)
            map_put(&pass->tables, &table->epoch, sizeof table->epoch, table);
        if (table->epoch && table != scrub->scene->table)
            buffer_add(&others, &table->epoch, sizeof table->epoch);
    }
    bool ok = start_traces(pass, err) &&
              scrub->ops->edit_parked(scrub->erasure, (const void *)others.bytes,
                                      others.size / sizeof(uint64_t), edit_chunk, pass, err);
    buffer_free(&others);
    return ok;
}

static void free_trace(void *trace)
{
    trace_free(trace);
    free(trace);
}

static void pass_free(struct pass *pass)
{
    record_reader_free(pass->reader);
    map_free(&pass->tables, NULL);
    map_free(&pass->prepared, free_trace);
    trace_free(&pass->parked);
}

bool scrub_survey(struct scrub *scrub, struct error *err)
{
    struct pass pass = {.scrub = scrub};
    bool ok = run_pass(&pass, err);
    scrub->fate = pass.parked.fate;
    scrub->cascaded = pass.parked.cascaded;
    scrub->needed = pass.parked.needed;
    scrub->changes = pass.parked.changes;
    size_t at = 0;
    for (const struct trace *trace; (trace = map_next(&pass.prepared, &at));) {
        scrub->needed = scrub->needed || trace->needed || (trace->cascaded && trace->changes);
        scrub->prepared_row = scrub->prepared_row || trace->fate == FATE_PRESENT;
        scrub->prepared_changes += trace->changes;
    }
    pass_free(&pass);
    return ok;
}

bool scrub_erase(struct scrub *scrub, bool keep_deletion, struct error *err)
{
    struct pass pass = {
        .scrub = scrub, .erasing = true, .kept_change = keep_deletion ? scrub->changes : 0};
    bool ok = run_pass(&pass, err);
    pass_free(&pass);
    return ok;
}
