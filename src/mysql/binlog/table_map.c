#include "mysql/binlog/table_map.h"

#include "mysql/binlog/fields.h"

enum {
    TABLE_ID_BYTES = 6,
};

bool table_map_take_header(const struct binlog_format *format, uint8_t event_type,
                           struct cursor *in, uint64_t *id, uint16_t *flags, struct cursor *rest)
{
    uint64_t bits = 0;
    if (!cursor_split(in, format->post_header_sizes[event_type], rest) ||
        !cursor_le(rest, TABLE_ID_BYTES, id) || !cursor_le(rest, sizeof *flags, &bits))
        return false;
    *flags = (uint16_t)bits;
    return true;
}

/* A length, the name and a NUL. */
static bool take_name(struct cursor *in, const char **out)
{
    uint64_t size = 0;
    const uint8_t *bytes = NULL;
    if (!field_number(in, &size) || size >= in->left || !cursor_take(in, size + 1, &bytes))
        return false;
    *out = (const char *)bytes;
    return memchr(bytes, 0, size + 1) == bytes + size;
}

bool table_map_parse(const struct binlog_format *format, const struct event *event,
                     struct table_map *out, struct error *err)
{
    struct cursor in = event->body;
    struct cursor unused;
    uint16_t flags = 0;
    if (!table_map_take_header(format, event->type, &in, &out->id, &flags, &unused) ||
        !take_name(&in, &out->name.db) || !take_name(&in, &out->name.table))
        return error_set(err, ERROR_DATA, "a table map event is damaged");
    out->layout = (struct span){in.next, in.left};
    return true;
}
