#include "warehouse/witness.h"

#include <inttypes.h>

#include "warehouse/cascade.h"
#include "warehouse/decode.h"

void witness_columns(struct buffer *sql, struct arena *arena, const struct witnessed *what)
{
    const struct layout *layout = what->layout;
    const char **values = (const char **)arena_new(arena, layout->column_count, sizeof *values);
    for (size_t i = 0; i < layout->column_count; i++)
        if (!what->known || what->known[i])
            values[i] = arena_printf(arena, "t.%s", layout->columns[i].quoted);
    decode_image_sql(sql, layout, values);
    if (what->after) {
        for (size_t i = 0; i < layout->column_count; i++)
            values[i] = what->after[i] ? what->after[i] : values[i];
        buffer_printf(sql, ", CASE WHEN NOT %s THEN ", what->gone);
        decode_image_sql(sql, layout, values);
        buffer_add_text(sql, " END");
    } else {
        buffer_add_text(sql, ", NULL::bytea");
    }
    buffer_add_text(sql, ", (SELECT replaced_nuls > 0 FROM _tailrace.targets WHERE stream = ");
    buffer_add_quoted(sql, what->stream, '\'');
    buffer_printf(sql, " AND table_id = %" PRIu32 ")", what->table_id);
}

bool witness_tell(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                  const PGresult *rows, int row, struct stamp stamp, bool *named, struct error *err)
{
    struct onlooker *onlooker = &conn->onlooker;
    int first = PQnfields(rows) - 3;
    struct span before = pg_get_bytes(rows, row, first);
    struct span after = pg_get_bytes(rows, row, first + 1);
    bool had_nuls = pg_get_int(rows, row, first + 2);
    arena_reset(&onlooker->arena);
    struct record record = {
        .kind = after.size ? RECORD_UPDATE : RECORD_DELETE,
        .before = decode_image(layout, before, had_nuls, &onlooker->arena),
        .after = after.size ? decode_image(layout, after, had_nuls, &onlooker->arena) : NULL,
        .value_count = layout->column_count,
    };
    *named = record.before && (record.after || !after.size);
    return !*named || span_equal(before, after) ||
           onlooker->tell(onlooker->context, table_id, &record, stamp, err);
}

static void watch(struct sink_conn *conn, witness *tell, void *context)
{
    conn->onlooker.tell = tell;
    conn->onlooker.context = context;
}

const struct sink_witness_ops warehouse_witness_ops = {.watch = watch, .settle = cascade_drain};
