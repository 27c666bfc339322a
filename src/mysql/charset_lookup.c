#include "mysql/charset_lookup.h"

#include "mysql/client.h"

/* Bytes that are no character come back as NULL or as nothing; CONVERT shows stored ones as "?". */
bool charset_lookup_on_server(void *client, const char *charset, struct span prefix,
                              struct arena *arena, struct span characters[256], struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT ");
    for (unsigned last = 0; last < 256; last++) {
        buffer_add_text(&sql, last ? ", CONVERT(CONVERT(x'" : "CONVERT(CONVERT(x'");
        buffer_add_hex(&sql, prefix.bytes, prefix.size);
        buffer_printf(&sql, "%02x' USING ", last);
        buffer_add_quoted(&sql, charset, '`');
        buffer_add_text(&sql, ") USING utf8mb4) c");
    }
    struct result result;
    bool ok = client_query(client, buffer_text(&sql), arena, &result, err);
    buffer_free(&sql);
    if (!ok)
        return error_context(err, "cannot look up characters of %s", charset);
    if (result.row_count != 1 || result.column_count != 256)
        return error_set(err, ERROR_DATA, "MySQL did not convert the characters of %s", charset);
    for (size_t i = 0; i < 256; i++)
        characters[i] =
            result.cells[i].size ? result.cells[i] : (struct span){(const uint8_t *)"?", 1};
    return true;
}
