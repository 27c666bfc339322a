#include "mysql/binlog/geometry.h"

#include "base/cursor.h"

enum {
    SRID_BYTES = 4,
    WKB_HEADER_BYTES = 5, /* the byte order, which is stored as little-endian, then the type */
    EWKB_HAS_SRID = 0x20, /* in the type's last byte */
};

bool geometry_to_value(struct span stored, struct arena *arena, struct value *out)
{
    /* A NOT NULL column that was given no value holds no bytes at all. */
    if (stored.size == 0) {
        *out = value_bytes("", 0);
        return true;
    }

    struct cursor in = {stored.bytes, stored.size};
    uint64_t srid = 0;
    const uint8_t *header = NULL;
    if (!cursor_le(&in, SRID_BYTES, &srid) || !cursor_take(&in, WKB_HEADER_BYTES, &header))
        return false;
    if (srid == 0) {
        *out = value_bytes(header, stored.size - SRID_BYTES);
        return true;
    }

    uint8_t *ewkb = arena_alloc(arena, stored.size);
    memcpy(ewkb, header, WKB_HEADER_BYTES);
    ewkb[WKB_HEADER_BYTES - 1] |= EWKB_HAS_SRID;
    memcpy(ewkb + WKB_HEADER_BYTES, stored.bytes, SRID_BYTES);
    memcpy(ewkb + WKB_HEADER_BYTES + SRID_BYTES, in.next, in.left);
    *out = value_bytes(ewkb, stored.size);
    return true;
}
