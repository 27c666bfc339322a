#include "postgres/source/follow/reckoning.h"

#include <stdlib.h>

#include "base/mem.h"
#include "model/oid.h"
#include "postgres/source/cell.h"
#include "postgres/source/follow/formula.h"

enum {
    ARRAY_COUNT_AT = 12,
    KEEP_BYTES = 64 * 1024,
    VISIBLE_WAIT_MS = 2000,
    VISIBLE_STEP_MS = 2,
};

/* For one statement. Planning anew for each transaction would cost more than the work. */
static const char SETTINGS_SQL[] = "SELECT set_config('plan_cache_mode', $1, true),"
                                   " set_config('transaction_read_only', 'on', true)";

/* One row's flags, as the statement takes them. */
struct request {
    char *wanted;
    char *unsent;
    struct value *results; /* for each output */
};

struct reckoning {
    struct arena arena;
    struct schema *schema;
    struct formula formula;
    struct buffer *arrays; /* the parameters, in binary form */
    size_t array_count;

    struct arena rows;
    struct buffer requests;
    size_t filled;
    uint32_t xid;
    bool looks_up;
    bool lacks_key;
};

struct reckoning *reckoning_new(const struct pgs_table *table)
{
    struct reckoning *reckoning = mem_new(1, sizeof *reckoning);
    reckoning->schema = schema_hold(table->schema);
    formula_make(table, &reckoning->arena, &reckoning->formula);
    reckoning->array_count = FORMULA_INPUTS + reckoning->formula.input_count;
    reckoning->arrays = arena_new(&reckoning->arena, reckoning->array_count, sizeof(struct buffer));
    return reckoning;
}

void reckoning_free(struct reckoning *reckoning)
{
    for (size_t i = 0; i < reckoning->array_count; i++)
        buffer_free(&reckoning->arrays[i]);
    buffer_free(&reckoning->requests);
    arena_free(&reckoning->rows);
    arena_free(&reckoning->arena);
    schema_release(reckoning->schema);
    free(reckoning);
}

void reckoning_clear(struct reckoning *reckoning)
{
    for (size_t i = 0; i < reckoning->array_count; i++)
        buffer_clear(&reckoning->arrays[i], KEEP_BYTES);
    arena_reset(&reckoning->rows);
    reckoning->requests.size = 0;
    reckoning->filled = 0;
    reckoning->looks_up = reckoning->lacks_key = false;
}

static size_t request_count(const struct reckoning *reckoning)
{
    return reckoning->requests.size / sizeof(struct request);
}

static struct request *request_at(const struct reckoning *reckoning, size_t at)
{
    return (struct request *)reckoning->requests.bytes + at;
}

/* The header is the dimensions, a flag for NULLs, the element type, the count and the lower bound.
 * NULL bytes are a NULL. */
static size_t add_element(struct buffer *array, const void *bytes, size_t size)
{
    static const uint32_t header[] = {1, 1, OID_TEXT, 0, 1};
    size_t start = array->size;
    for (size_t i = 0; !start && i < COUNT_OF(header); i++)
        buffer_add_be(array, header[i], 4);
    buffer_add_be(array, bytes ? size : UINT32_MAX, 4);
    if (bytes)
        buffer_add(array, bytes, size);
    return array->size - start;
}

static bool same_datum(const struct pgs_datum *a, const struct pgs_datum *b)
{
    return a->kind == b->kind && span_equal(a->text, b->text);
}

static bool changes_key(const struct schema *schema, const struct pgs_logged_row *row)
{
    for (size_t i = 0; row->before && i < schema->key_count; i++) {
        const struct pgs_datum *after = &row->after[schema->key[i]];
        if (after->kind != PGS_DATUM_UNCHANGED && !same_datum(after, &row->before[schema->key[i]]))
            return true;
    }
    return false;
}

enum image {
    IMAGE_OLD,
    IMAGE_UPDATED,
    /* A new row or key. An earlier lookup may have missed it, so nothing counts as unchanged. */
    IMAGE_NEW,
};

static bool needs_unsent(const struct formula *formula, size_t output, const char *unsent)
{
    for (size_t i = 0; i < formula->input_count; i++)
        if (formula->outputs[output].uses[i] && unsent[i] == '1')
            return true;
    return false;
}

static bool has_sent(const struct formula *formula, size_t output, const char *unsent)
{
    for (size_t i = 0; i < formula->input_count; i++)
        if (formula->outputs[output].uses[i] && unsent[i] == '0')
            return true;
    return false;
}

/* Gives whether any output needs the table to be read. */
static bool choose_outputs(const struct formula *formula, enum image image, struct request *request)
{
    bool looks_up = false;
    for (size_t i = 0; i < formula->output_count; i++) {
        bool lacks = needs_unsent(formula, i, request->unsent);
        bool wanted = !lacks || image == IMAGE_NEW ||
                      (image == IMAGE_UPDATED && has_sent(formula, i, request->unsent));
        request->wanted[i] = wanted ? '1' : '0';
        looks_up |= wanted && lacks;
    }
    if (!looks_up)
        memset(request->unsent, '0', formula->input_count);
    return looks_up;
}

static const struct pgs_datum *datum_of(const struct pgs_logged_row *row, enum image image,
                                        size_t column)
{
    if (image == IMAGE_OLD || (row->before && row->after[column].kind == PGS_DATUM_UNCHANGED))
        return &row->before[column];
    return &row->after[column];
}

static size_t add_row(struct reckoning *reckoning, const struct pgs_logged_row *row,
                      enum image image)
{
    const struct formula *formula = &reckoning->formula;
    struct buffer *arrays = reckoning->arrays;
    struct request request = {
        .wanted = arena_alloc(&reckoning->rows, formula->output_count),
        .unsent = arena_alloc(&reckoning->rows, formula->input_count + 1),
    };
    size_t size = 0;
    for (size_t i = 0; i < formula->input_count; i++) {
        const struct pgs_datum *datum = datum_of(row, image, formula->inputs[i]);
        const void *text = datum->text.size ? (const void *)datum->text.bytes : "";
        request.unsent[i] = datum->kind == PGS_DATUM_UNCHANGED ? '1' : '0';
        size += add_element(&arrays[FORMULA_INPUTS + i],
                            datum->kind == PGS_DATUM_TEXT ? text : NULL, datum->text.size);
    }
    if (choose_outputs(formula, image, &request)) {
        const struct schema *schema = reckoning->schema;
        reckoning->looks_up = true;
        reckoning->lacks_key |= !schema->key_count;
        for (size_t i = 0; i < schema->key_count; i++)
            reckoning->lacks_key |= datum_of(row, image, schema->key[i])->kind != PGS_DATUM_TEXT;
    }
    const char *leaf = arena_printf(&reckoning->rows, "%u", row->leaf_oid);
    size += add_element(&arrays[FORMULA_WANTED], request.wanted, formula->output_count);
    size += add_element(&arrays[FORMULA_UNSENT], request.unsent, formula->input_count);
    size += add_element(&arrays[FORMULA_LEAF], leaf, strlen(leaf));
    buffer_add(&reckoning->requests, &request, sizeof request);
    return size;
}

size_t reckoning_add(struct reckoning *reckoning, const struct record *record,
                     const struct pgs_logged_row *row)
{
    size_t size = 0;
    reckoning->xid = row->xid;
    if (record->before)
        size += add_row(reckoning, row, IMAGE_OLD);
    if (record->after) {
        bool is_new = record->kind == RECORD_INSERT || changes_key(reckoning->schema, row);
        size += add_row(reckoning, row, is_new ? IMAGE_NEW : IMAGE_UPDATED);
    }
    return size;
}

static PGresult *ask(struct reckoning *reckoning, struct pg *pg, struct error *err)
{
    const struct formula *formula = &reckoning->formula;
    size_t count = reckoning->array_count;
    struct pg_param *params = arena_new(&reckoning->rows, count + 2, sizeof *params);
    uint32_t rows = htobe32((uint32_t)request_count(reckoning));
    for (size_t i = 0; i < count; i++) {
        memcpy(reckoning->arrays[i].bytes + ARRAY_COUNT_AT, &rows, sizeof rows);
        params[i] = pg_binary(buffer_span(&reckoning->arrays[i]));
    }
    if (reckoning->looks_up) {
        params[count++] = pg_int(reckoning->xid);
        params[count++] = pg_text(formula->table_sql);
    }
    pg_send(pg, SETTINGS_SQL, PG_PARAMS(pg_text("force_generic_plan")));
    pg_send_for(pg, PG_SOURCE_TABLE, reckoning->looks_up ? formula->lookup_sql : formula->sql,
                (struct pg_params){params, count});
    PGresult *result = pg_fetch(pg, err);
    if (!result && err->kind == ERROR_BUSY)
        err->kind = ERROR_RETRY;
    return result;
}

/* A commit is logged a moment before others see it, or until a synchronous standby has it. */
static PGresult *ask_when_visible(struct reckoning *reckoning, struct pg *pg, struct error *err)
{
    for (int waited_ms = 0; waited_ms < VISIBLE_WAIT_MS; waited_ms += VISIBLE_STEP_MS) {
        PGresult *result = ask(reckoning, pg, err);
        if (!result || pg_get_int(result, 0, FORMULA_STATE) != FORMULA_TOO_NEW)
            return result;
        PQclear(result);
        pg_send(pg, "SELECT pg_sleep($1 / 1000.0)", PG_PARAMS(pg_int(VISIBLE_STEP_MS)));
    }
    if (pg_wait(pg, err)) {
        error_set(err, ERROR_RETRY, "transaction %u is logged, but not yet visible",
                  reckoning->xid);
        error_hint(err, "Check that the source's synchronous standbys are up.");
    }
    return NULL;
}

static bool read_row(struct reckoning *reckoning, const PGresult *result, int row,
                     struct error *err)
{
    const struct formula *formula = &reckoning->formula;
    struct request *request = request_at(reckoning, (size_t)row);
    int64_t state = pg_get_int(result, row, FORMULA_STATE);
    if (state == FORMULA_RENAMED)
        return error_set(err, ERROR_STALE, "the table has been renamed since");
    request->results = arena_new(&reckoning->rows, formula->output_count, sizeof(struct value));
    for (size_t i = 0; i < formula->output_count; i++) {
        int field = FORMULA_OUTPUTS + (int)i;
        if (request->wanted[i] == '0' ||
            (state == FORMULA_NO_ROW && needs_unsent(formula, i, request->unsent))) {
            request->results[i].kind = VALUE_ABSENT;
        } else if (pg_get_text(result, row, field)) {
            struct span text = pg_get_bytes(result, row, field);
            text.bytes = arena_copy(&reckoning->rows, text.bytes, text.size);
            if (!pgs_cell_decode(&reckoning->schema->columns[formula->outputs[i].column], text,
                                 &reckoning->rows, &request->results[i], err))
                return false;
        }
    }
    return true;
}

bool reckoning_run(struct reckoning *reckoning, struct pg *pg, struct error *err)
{
    if (reckoning->lacks_key)
        return error_set(err, ERROR_STALE, "the log has neither an input nor the row's key");
    PGresult *result = ask_when_visible(reckoning, pg, err);
    bool ok = result != NULL;
    if (ok && (size_t)PQntuples(result) != request_count(reckoning))
        ok = error_set(err, ERROR_STALE, "the source gave the wrong number of rows");
    for (int i = 0; ok && i < PQntuples(result); i++)
        ok = read_row(reckoning, result, i, err);
    PQclear(result);
    return ok;
}

void reckoning_fill(struct reckoning *reckoning, struct value *row)
{
    const struct request *request = request_at(reckoning, reckoning->filled++);
    for (size_t i = 0; i < reckoning->formula.output_count; i++)
        row[reckoning->formula.outputs[i].column] = request->results[i];
}
