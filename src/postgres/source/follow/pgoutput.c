/* The layouts are those of "Logical Replication Message Formats" in PostgreSQL's manual. Numbers
 * are big-endian, and names end with a NUL. */
#include "postgres/source/follow/pgoutput.h"

#include "base/cursor.h"
#include "model/calendar.h"

MUST_CHECK static bool read_u32(struct cursor *in, uint32_t *out)
{
    const uint8_t *bytes = NULL;
    if (!cursor_take(in, sizeof *out, &bytes))
        return false;
    memcpy(out, bytes, sizeof *out);
    *out = be32toh(*out);
    return true;
}

MUST_CHECK static bool read_time(struct cursor *in, int64_t *out_us)
{
    uint64_t since_2000 = 0;
    return cursor_be(in, 8, &since_2000) &&
           !__builtin_add_overflow((int64_t)since_2000, CALENDAR_2000_US, out_us);
}

MUST_CHECK static bool read_counted(struct cursor *in, struct span *out)
{
    uint32_t size = 0;
    if (!read_u32(in, &size))
        return false;
    out->size = size;
    return cursor_take(in, size, &out->bytes);
}

MUST_CHECK static bool read_column_count(struct cursor *in, size_t *out)
{
    uint64_t count = 0;
    if (!cursor_be(in, 2, &count) || count > PGS_MAX_COLUMNS)
        return false;
    *out = count;
    return true;
}

/* Never NULL, even for no items. */
static void *room_for(struct buffer *room, size_t count, size_t size)
{
    room->size = 0;
    return buffer_extend(room, count * size);
}

MUST_CHECK static bool read_tuple(struct cursor *in, struct buffer *room, struct pgs_tuple *out)
{
    if (!read_column_count(in, &out->count))
        return false;
    struct pgs_datum *datums = room_for(room, out->count, sizeof *datums);
    out->datums = datums;
    for (size_t i = 0; i < out->count; i++) {
        uint8_t kind = 0;
        if (!cursor_byte(in, &kind))
            return false;
        datums[i] = (struct pgs_datum){.kind = kind};
        bool valid = kind == PGS_DATUM_TEXT ? read_counted(in, &datums[i].text)
                                            : kind == PGS_DATUM_NULL || kind == PGS_DATUM_UNCHANGED;
        if (!valid)
            return false;
    }
    return true;
}

/* Each row follows a tag: K for the old key, O for the whole old row, N for the new row. */
MUST_CHECK static bool read_change(struct pgs_decoder *decoder, struct cursor *in,
                                   struct pgs_message *out)
{
    uint8_t tag = 0;
    if (!read_u32(in, &out->oid) || !cursor_byte(in, &tag))
        return false;
    if (out->kind != PGS_INSERT && (tag == 'K' || tag == 'O')) {
        out->before.key_only = tag == 'K';
        if (!read_tuple(in, &decoder->before, &out->before))
            return false;
        if (out->kind == PGS_DELETE)
            return true;
        if (!cursor_byte(in, &tag))
            return false;
    }
    return out->kind != PGS_DELETE && tag == 'N' && read_tuple(in, &decoder->after, &out->after);
}

MUST_CHECK static bool read_object(struct cursor *in, struct pgs_message *out)
{
    if (!read_u32(in, &out->oid) || !cursor_text(in, &out->schema) || !cursor_text(in, &out->name))
        return false;
    if (!*out->schema)
        out->schema = "pg_catalog";
    return true;
}

MUST_CHECK static bool read_relation(struct pgs_decoder *decoder, struct cursor *in,
                                     struct pgs_message *out)
{
    uint8_t identity = 0;
    if (!read_object(in, out) || !cursor_byte(in, &identity) || !identity ||
        !strchr("dnfi", identity) || !read_column_count(in, &out->attribute_count))
        return false;
    out->identity = (char)identity;
    struct pgs_attribute *attributes =
        room_for(&decoder->list, out->attribute_count, sizeof *attributes);
    out->attributes = attributes;
    for (size_t i = 0; i < out->attribute_count; i++) {
        uint8_t flags = 0;
        uint32_t typmod = 0;
        if (!cursor_byte(in, &flags) || !cursor_text(in, &attributes[i].name) ||
            !read_u32(in, &attributes[i].type_oid) || !read_u32(in, &typmod))
            return false;
        attributes[i].in_identity = flags & 1;
        attributes[i].typmod = (int32_t)typmod;
    }
    return true;
}

/* The options, CASCADE and RESTART IDENTITY, are skipped: the list has every table reached. */
MUST_CHECK static bool read_truncate(struct pgs_decoder *decoder, struct cursor *in,
                                     struct pgs_message *out)
{
    uint32_t count = 0;
    if (!read_u32(in, &count) || !cursor_skip(in, 1) || count > in->left / sizeof count)
        return false;
    uint32_t *oids = room_for(&decoder->list, count, sizeof *oids);
    out->oids = oids;
    out->oid_count = count;
    for (size_t i = 0; i < count; i++)
        if (!read_u32(in, &oids[i]))
            return false;
    return true;
}

MUST_CHECK static bool read_logical_message(struct cursor *in, struct pgs_message *out)
{
    uint8_t flags = 0;
    if (!cursor_byte(in, &flags))
        return false;
    out->transactional = flags & 1;
    return cursor_be(in, 8, &out->lsn) && cursor_text(in, &out->name) &&
           read_counted(in, &out->content);
}

MUST_CHECK static bool read_body(struct pgs_decoder *decoder, struct cursor *in,
                                 struct pgs_message *out)
{
    switch (out->kind) {
    case PGS_BEGIN:
        return cursor_be(in, 8, &out->lsn) && read_time(in, &out->time_us) &&
               read_u32(in, &out->xid);
    case PGS_COMMIT: /* after a byte of flags, none of which is defined */
        return cursor_skip(in, 1) && cursor_be(in, 8, &out->lsn) &&
               cursor_be(in, 8, &out->end_lsn) && read_time(in, &out->time_us);
    case PGS_ORIGIN:
        return cursor_be(in, 8, &out->lsn) && cursor_text(in, &out->name);
    case PGS_RELATION:
        return read_relation(decoder, in, out);
    case PGS_TYPE:
        return read_object(in, out);
    case PGS_INSERT:
    case PGS_UPDATE:
    case PGS_DELETE:
        return read_change(decoder, in, out);
    case PGS_TRUNCATE:
        return read_truncate(decoder, in, out);
    case PGS_MESSAGE:
        return read_logical_message(in, out);
    }
    return false;
}

bool pgs_decode(struct pgs_decoder *decoder, struct span bytes, struct pgs_message *out,
                struct error *err)
{
    struct cursor in = {bytes.bytes, bytes.size};
    uint8_t kind = 0;
    bool any = cursor_byte(&in, &kind);
    *out = (struct pgs_message){.kind = kind};
    if (any && read_body(decoder, &in, out) && in.left == 0)
        return true;
    error_set(err, ERROR_DATA, "cannot decode a pgoutput message of type 0x%02x", kind);
    return error_detail(err, "It has %zu bytes, and departs from protocol version 1 at byte %zu.",
                        bytes.size, bytes.size - in.left);
}

void pgs_decoder_free(struct pgs_decoder *decoder)
{
    buffer_free(&decoder->before);
    buffer_free(&decoder->after);
    buffer_free(&decoder->list);
}
