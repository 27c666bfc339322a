#include "warehouse/probe.h"

#include "warehouse/clause.h"
#include "warehouse/types.h"

void probe_send(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                const char *relation, const char *select, struct span key)
{
    const struct schema *schema = layout->schema;
    const uint8_t *field = key.bytes;
    struct arena arena = {0};
    struct buffer params = {0};
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT %s FROM %s AS t, (SELECT ", select, relation);
    for (size_t i = 0; i < schema->key_count; i++, field += encode_field_size(field)) {
        const struct layout_column *column = &layout->columns[schema->key[i]];
        struct pg_param param = pg_binary((struct span){field + 4, encode_field_size(field) - 4});
        buffer_add(&params, &param, sizeof param);
        buffer_printf(&sql, "%s%s AS %s", i ? ", " : "",
                      types_parameter(&arena, column->source, i + 1), column->quoted);
    }
    buffer_add_text(&sql, ") AS s WHERE ");
    clause_match_live(&sql, layout);
    conn_begin(conn);
    pg_send_for(conn->pg, table_id, buffer_text(&sql),
                (struct pg_params){(const void *)params.bytes, schema->key_count});
    arena_free(&arena);
    buffer_free(&params);
    buffer_free(&sql);
}

bool probe_read(struct sink_conn *conn, const struct target *target, struct span key,
                struct buffer *out, struct error *err)
{
    struct arena arena = {0};
    struct buffer columns = {0};
    for (size_t i = 0; i < target->layout->column_count; i++) {
        const struct layout_column *column = &target->layout->columns[i];
        buffer_add_text(&columns, i ? ", " : "");
        types_add_encoded(&columns, column->source, arena_printf(&arena, "t.%s", column->quoted));
    }
    arena_free(&arena);
    probe_send(conn, target->table_id, target->layout, target->relation, buffer_text(&columns),
               key);
    buffer_free(&columns);
    PGresult *rows = conn_fetch(conn, err);
    if (!rows)
        return false;
    for (int i = 0; PQntuples(rows) && i < PQnfields(rows); i++) {
        struct span value = pg_get_bytes(rows, 0, i);
        buffer_add_be(out, PQgetisnull(rows, 0, i) ? ENCODE_NULL : value.size, 4);
        buffer_add(out, value.bytes, value.size);
    }
    PQclear(rows);
    return true;
}
