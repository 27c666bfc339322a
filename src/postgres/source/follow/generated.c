#include "postgres/source/follow/generated.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mem.h"
#include "postgres/source/follow/reckoning.h"

enum {
    MAX_HELD_RECORDS = 1000,
    MAX_HELD_BYTES = 1 << 20,
    MAX_TABLES = 1024, /* that are remembered between transactions */
};

struct generating_table {
    struct table_key {
        const struct schema *schema; /* held by the reckoning */
        uint64_t epoch;
    } key;
    uint32_t oid;
    struct reckoning *reckoning;
    enum {
        TABLE_IDLE,
        TABLE_DUE,
        TABLE_COMPUTED,
        TABLE_ABANDONED,
    } state;
};

struct pgs_generator {
    struct pgs_generator_hooks hooks;
    struct map tables; /* by key */
    struct record_reader *reader;
    struct arena scratch;

    struct buffer records;                             /* held back, and packed */
    struct generating_table *owners[MAX_HELD_RECORDS]; /* NULL for one that is complete */
    size_t held_count;
    size_t input_bytes;
};

struct pgs_generator *pgs_generator_new(struct pgs_generator_hooks hooks)
{
    struct pgs_generator *generator = mem_new(1, sizeof *generator);
    generator->hooks = hooks;
    generator->reader = record_reader_new();
    return generator;
}

static void free_table(void *item)
{
    struct generating_table *table = item;
    reckoning_free(table->reckoning);
    free(table);
}

static void release_held(struct pgs_generator *generator)
{
    buffer_clear(&generator->records, 2 * (size_t)MAX_HELD_BYTES);
    generator->held_count = 0;
    generator->input_bytes = 0;
}

void pgs_generator_discard(struct pgs_generator *generator)
{
    release_held(generator);
    map_free(&generator->tables, free_table);
}

void pgs_generator_free(struct pgs_generator *generator)
{
    if (!generator)
        return;
    map_free(&generator->tables, free_table);
    record_reader_free(generator->reader);
    arena_free(&generator->scratch);
    buffer_free(&generator->records);
    free(generator);
}

bool pgs_generator_needed(const struct pgs_table *table)
{
    for (size_t i = 0; i < table->schema->column_count; i++)
        if (!table->columns[i].logged)
            return true;
    return false;
}

static bool send_record(struct pgs_generator *generator, const struct record *record,
                        struct error *err)
{
    return generator->hooks.record(generator->hooks.context, record, err);
}

static bool abandon(struct pgs_generator *generator, struct generating_table *table,
                    struct error *err)
{
    struct record recopy = {
        .kind = RECORD_RECOPY,
        .epoch = table->key.epoch,
        .name = table->key.schema->name,
        .text = arena_printf(&generator->scratch, "its generated columns cannot be computed: %s",
                             err->message),
    };
    table->state = TABLE_ABANDONED;
    if (!send_record(generator, &recopy, err))
        return false;
    generator->hooks.abandoned(generator->hooks.context, table->oid, table->key.epoch);
    return true;
}

static bool compute(struct pgs_generator *generator, struct generating_table *table,
                    struct error *err)
{
    struct pg *pg = generator->hooks.connection(generator->hooks.context, err);
    if (!pg)
        return false;
    if (!reckoning_run(table->reckoning, pg, err))
        return err->kind != ERROR_RETRY && abandon(generator, table, err);
    table->state = TABLE_COMPUTED;
    return true;
}

static const struct value *complete(struct pgs_generator *generator, struct generating_table *table,
                                    const struct value *row, size_t count)
{
    if (!row)
        return NULL;
    struct value *filled = arena_copy(&generator->scratch, row, count * sizeof *row);
    reckoning_fill(table->reckoning, filled);
    return filled;
}

static bool send_held(struct pgs_generator *generator, struct cursor *in,
                      struct generating_table *table, struct error *err)
{
    struct record record;
    arena_reset(&generator->scratch);
    if (!record_unpack(generator->reader, in, &record, err) ||
        (table && table->state == TABLE_DUE && !compute(generator, table, err)))
        return false;
    if (table && table->state == TABLE_ABANDONED)
        return true;
    if (table) {
        record.before = complete(generator, table, record.before, record.value_count);
        record.after = complete(generator, table, record.after, record.value_count);
    }
    return send_record(generator, &record, err);
}

/* Sets *abandoned if `epoch` is. */
static bool flush(struct pgs_generator *generator, uint64_t epoch, bool *abandoned,
                  struct error *err)
{
    struct cursor in = {generator->records.bytes, generator->records.size};
    for (size_t i = 0; i < generator->held_count; i++) {
        if (!send_held(generator, &in, generator->owners[i], err)) {
            pgs_generator_discard(generator);
            return false;
        }
    }
    for (size_t i = 0; i < generator->held_count; i++) {
        struct generating_table *table = generator->owners[i];
        if (!table || table->state == TABLE_IDLE)
            continue;
        *abandoned |= table->state == TABLE_ABANDONED && table->key.epoch == epoch;
        reckoning_clear(table->reckoning);
        table->state = TABLE_IDLE;
    }
    release_held(generator);
    if (generator->tables.count > MAX_TABLES)
        pgs_generator_discard(generator);
    return true;
}

bool pgs_generator_flush(struct pgs_generator *generator, struct error *err)
{
    bool abandoned = false;
    return !generator->held_count || flush(generator, 0, &abandoned, err);
}

static bool hold(struct pgs_generator *generator, const struct record *record,
                 struct generating_table *table, struct error *err)
{
    record_pack(record, &generator->records);
    generator->owners[generator->held_count++] = table;
    return (generator->held_count < MAX_HELD_RECORDS &&
            generator->records.size + generator->input_bytes < MAX_HELD_BYTES) ||
           pgs_generator_flush(generator, err);
}

bool pgs_generator_change(struct pgs_generator *generator, const struct record *record,
                          const struct pgs_logged_row *row, struct error *err)
{
    struct table_key key = {row->table->schema, record->epoch};
    struct generating_table *table = map_get(&generator->tables, &key, sizeof key);
    if (!table) {
        table = mem_new(1, sizeof *table);
        *table =
            (struct generating_table){key, row->table->oid, reckoning_new(row->table), TABLE_IDLE};
        map_put(&generator->tables, &key, sizeof key, table);
    }
    table->state = TABLE_DUE;
    generator->input_bytes += reckoning_add(table->reckoning, record, row);
    return hold(generator, record, table, err);
}

bool pgs_generator_pass(struct pgs_generator *generator, const struct record *record,
                        struct error *err)
{
    if (!generator->held_count)
        return send_record(generator, record, err);
    if (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE ||
        record->kind == RECORD_DELETE)
        return hold(generator, record, NULL, err);
    bool abandoned = false;
    return flush(generator, record->epoch, &abandoned, err) &&
           (abandoned || send_record(generator, record, err));
}
