/* The events that open a transaction and give its id. */
#include <stdio.h>

#include "mysql/binlog/event.h"

/* Flags 1, UUID 16, number 8; since 5.7 a clock type 1 and two logical times of 8; since 8.0 the
 * commit time 7, whose top bit says that a different original commit time 7 follows. */
static bool parse_plain(struct cursor in, struct gtid_event *out)
{
    const uint8_t *uuid = NULL;
    if (!cursor_skip(&in, 1) || !cursor_take(&in, sizeof out->gtid.uuid, &uuid) ||
        !cursor_le(&in, 8, &out->gtid.number) || (in.left && !cursor_skip(&in, 17)))
        return false;
    memcpy(out->gtid.uuid, uuid, sizeof out->gtid.uuid);
    uint64_t commit_us = 0;
    if ((in.left && !cursor_le(&in, 7, &commit_us)) ||
        (commit_us >> 55 && !cursor_le(&in, 7, &commit_us)))
        return false;
    out->commit_us = (int64_t)commit_us;
    return true;
}

/* An integer of MySQL's serialization library. The trailing ones of its first byte count the
 * bytes that follow; the value is the bits above those and the zero that ends them. */
static bool take_varint(struct cursor *in, uint64_t *out)
{
    uint8_t first = 0;
    if (!cursor_byte(in, &first))
        return false;
    unsigned more = (unsigned)__builtin_ctz(~(unsigned)first);
    if (!cursor_le(in, more, out))
        return false;
    if (more < 8)
        *out = *out << (7 - more) | (uint64_t)first >> (more + 1);
    return true;
}

enum tagged_field {
    TAGGED_FLAGS,
    TAGGED_UUID,
    TAGGED_NUMBER,
    TAGGED_TAG,
    TAGGED_LAST_COMMITTED,
    TAGGED_SEQUENCE_NUMBER,
    TAGGED_COMMIT_TIME,
    TAGGED_ORIGINAL_COMMIT_TIME, /* left out if it is the same */
    TAGGED_LAST_KNOWN = 11,
};

static bool parse_tagged_field(struct cursor *in, uint64_t field, struct gtid_event *out)
{
    uint64_t value = 0;
    if (field == TAGGED_UUID) {
        for (size_t i = 0; i < sizeof out->gtid.uuid; i++) {
            if (!take_varint(in, &value) || value > UINT8_MAX)
                return false;
            out->gtid.uuid[i] = (uint8_t)value;
        }
        return true;
    }
    if (!take_varint(in, &value))
        return false;
    switch (field) {
    case TAGGED_NUMBER: /* signed, with the sign in the lowest bit */
        out->gtid.number = value >> 1;
        return value % 2 == 0;
    case TAGGED_TAG:
        return gtid_take_tag(&out->gtid, in, value);
    case TAGGED_COMMIT_TIME:
    case TAGGED_ORIGINAL_COMMIT_TIME:
        out->commit_us = (int64_t)value;
        return value <= INT64_MAX;
    default:
        return true;
    }
}

/* The library's version, the message's size, the last field that a reader has to know, and then
 * each field after its number, in order. */
static bool parse_tagged(struct cursor in, struct gtid_event *out)
{
    size_t whole_size = in.left;
    uint64_t version = 0;
    uint64_t size = 0;
    uint64_t last_required = 0;
    if (!take_varint(&in, &version) || version != 1 || !take_varint(&in, &size) ||
        size != whole_size || !take_varint(&in, &last_required) ||
        last_required > TAGGED_LAST_KNOWN + 1)
        return false;
    for (uint64_t expected = 0; expected <= TAGGED_ORIGINAL_COMMIT_TIME; expected++) {
        uint64_t field = 0;
        if (!take_varint(&in, &field))
            return false;
        if (field != expected)
            return expected == TAGGED_ORIGINAL_COMMIT_TIME && field > expected;
        if (!parse_tagged_field(&in, field, out))
            return false;
    }
    return true;
}

enum {
    MARIADB_STANDALONE = 0x01,
    MARIADB_HAS_COMMIT_ID = 0x02,
    MARIADB_PREPARES_XA = 0x40,
    MARIADB_COMPLETES_XA = 0x80,
    MARIADB_EXTRA_STARTS_ALTER = 0x02,
    MARIADB_EXTRA_ROLLS_BACK_ALTER = 0x08,
    XID_PART_MAX_BYTES = 64,
};

/* The format 4, the sizes of the two parts 1 each, and the parts. */
static bool parse_xid(struct cursor *in, char text[EVENT_XID_TEXT_BYTES])
{
    uint64_t format = 0;
    const uint8_t *sizes = NULL;
    if (!cursor_le(in, 4, &format) || !cursor_take(in, 2, &sizes))
        return false;
    for (size_t part = 0; part < 2; part++) {
        const uint8_t *bytes = NULL;
        if (sizes[part] > XID_PART_MAX_BYTES || !cursor_take(in, sizes[part], &bytes))
            return false;
        text = stpcpy(text, "X'");
        for (size_t i = 0; i < sizes[part]; i++)
            text += snprintf(text, sizeof "ff", "%02x", bytes[i]);
        text = stpcpy(text, "',");
    }
    return snprintf(text, sizeof "4294967295", "%u", (uint32_t)format) > 0;
}

/* Number 8, domain 4, flags 1; as those say, a commit id 8 and an xid; since 10.6 more flags 1. */
static bool parse_mariadb(const struct event *event, struct gtid_event *out)
{
    struct cursor in = event->body;
    uint64_t number = 0;
    uint64_t domain = 0;
    uint8_t flags = 0;
    uint8_t extra = 0;
    if (!cursor_le(&in, 8, &number) || !cursor_le(&in, 4, &domain) || !cursor_byte(&in, &flags) ||
        (flags & MARIADB_HAS_COMMIT_ID && !cursor_skip(&in, 8)) ||
        (flags & (MARIADB_PREPARES_XA | MARIADB_COMPLETES_XA) && !parse_xid(&in, out->xid)) ||
        (in.left && !cursor_byte(&in, &extra)))
        return false;
    if (!(flags & MARIADB_PREPARES_XA))
        out->xid[0] = '\0';
    out->gtid.mariadb = (struct domain_gtid){(uint32_t)domain, event->server_id, number};
    out->begins = !(flags & MARIADB_STANDALONE);
    out->ineffective = extra & (MARIADB_EXTRA_STARTS_ALTER | MARIADB_EXTRA_ROLLS_BACK_ALTER);
    return number > 0;
}

static bool parse_mysql(const struct event *event, struct gtid_event *out)
{
    bool ok = event->type == EVENT_TAGGED_GTID ? parse_tagged(event->body, out)
                                               : parse_plain(event->body, out);
    return ok && (out->anonymous || (out->gtid.number >= 1 && out->gtid.number <= GTID_MAX_NUMBER));
}

bool event_gtid(const struct event *event, struct gtid_event *out, struct error *err)
{
    *out = (struct gtid_event){.anonymous = event->type == EVENT_ANONYMOUS_GTID};
    if (!(event->type == EVENT_MARIADB_GTID ? parse_mariadb(event, out) : parse_mysql(event, out)))
        return error_set(err, ERROR_DATA, "a binlog GTID event is damaged or of an unknown form");
    return true;
}
