#include <stdlib.h>

#include "base/mem.h"
#include "mysql/binlog/gtid_private.h"

enum {
    FORM_PLAIN = 0,
    FORM_TAGGED = 1,
};

/* Whether the set has the id's origin. *at is where it is, or belongs. */
static bool find_origin(const struct gtid_set *set, const struct gtid *id, size_t *at)
{
    size_t low = 0;
    size_t high = set->origin_count;
    while (low < high) {
        *at = low + (high - low) / 2;
        const struct gtid *other = &set->origins[*at].id;
        int order = memcmp(other->uuid, id->uuid, UUID_BYTES);
        if (order == 0)
            order = strcmp(other->tag, id->tag);
        if (order == 0)
            return true;
        if (order < 0)
            low = *at + 1;
        else
            high = *at;
    }
    *at = low;
    return false;
}

static struct gtid_origin *find_or_add_origin(struct gtid_set *set, const struct gtid *id)
{
    size_t at = 0;
    if (!find_origin(set, id, &at)) {
        set->origins = mem_resize(set->origins, set->origin_count + 1, sizeof *set->origins);
        memmove(set->origins + at + 1, set->origins + at,
                (set->origin_count++ - at) * sizeof *set->origins);
        set->origins[at] = (struct gtid_origin){.id = *id};
    }
    return &set->origins[at];
}

/* The index of the first range whose end is not below `number`. */
static size_t first_reaching(const struct gtid_origin *origin, uint64_t number)
{
    size_t low = 0;
    size_t high = origin->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (origin->ranges[middle].end < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void gtid_set_add_range(struct gtid_set *set, const struct gtid *id, struct range range)
{
    struct gtid_origin *origin = find_or_add_origin(set, id);
    if (origin->range_count == origin->range_capacity) {
        origin->range_capacity = 2 * origin->range_capacity + 2;
        origin->ranges = mem_resize(origin->ranges, origin->range_capacity, sizeof range);
    }
    struct range *ranges = origin->ranges;
    size_t first = first_reaching(origin, range.start);
    size_t after = first;
    for (; after < origin->range_count && ranges[after].start <= range.end; after++) {
        if (ranges[after].start < range.start)
            range.start = ranges[after].start;
        if (ranges[after].end > range.end)
            range.end = ranges[after].end;
    }
    size_t rest = origin->range_count - after;
    memmove(ranges + first + 1, ranges + after, rest * sizeof range);
    ranges[first] = range;
    origin->range_count = first + 1 + rest;
}

static bool has_range(const struct gtid_set *set, const struct gtid *id, struct range range)
{
    size_t at = 0;
    if (!find_origin(set, id, &at))
        return false;
    const struct gtid_origin *origin = &set->origins[at];
    size_t first = first_reaching(origin, range.end);
    return first < origin->range_count && origin->ranges[first].start <= range.start;
}

void gtid_set_add(struct gtid_set *set, const struct gtid *gtid)
{
    if (gtid->mariadb.number)
        gtid_domains_raise(&set->domains, gtid->mariadb);
    else
        gtid_set_add_range(set, gtid, (struct range){gtid->number, gtid->number + 1});
}

void gtid_set_advance(struct gtid_set *set, const struct gtid *gtid)
{
    if (gtid->mariadb.number)
        gtid_domains_put(&set->domains, gtid->mariadb);
    else
        gtid_set_add(set, gtid);
}

void gtid_set_add_all(struct gtid_set *set, const struct gtid_set *more)
{
    for (size_t i = 0; i < more->origin_count; i++)
        for (size_t j = 0; j < more->origins[i].range_count; j++)
            gtid_set_add_range(set, &more->origins[i].id, more->origins[i].ranges[j]);
    for (size_t i = 0; i < more->domains.count; i++)
        gtid_domains_raise(&set->domains, more->domains.last[i]);
}

bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid)
{
    if (gtid->mariadb.number)
        return gtid_domains_has(&set->domains, gtid->mariadb);
    return has_range(set, gtid, (struct range){gtid->number, gtid->number + 1});
}

bool gtid_set_has_all(const struct gtid_set *set, const struct gtid_set *part)
{
    for (size_t i = 0; i < part->origin_count; i++)
        for (size_t j = 0; j < part->origins[i].range_count; j++)
            if (!has_range(set, &part->origins[i].id, part->origins[i].ranges[j]))
                return false;
    for (size_t i = 0; i < part->domains.count; i++)
        if (!gtid_domains_has(&set->domains, part->domains.last[i]))
            return false;
    return true;
}

void gtid_set_free(struct gtid_set *set)
{
    for (size_t i = 0; i < set->origin_count; i++)
        free(set->origins[i].ranges);
    free(set->origins);
    free(set->domains.last);
    *set = (struct gtid_set){0};
}

bool gtid_take_tag(struct gtid *gtid, struct cursor *in, size_t size)
{
    const uint8_t *bytes = NULL;
    if (size >= GTID_TAG_BYTES || !cursor_take(in, size, &bytes))
        return false;
    memset(gtid->tag, 0, sizeof gtid->tag);
    for (size_t i = 0; i < size; i++) {
        int c = bytes[i] >= 'A' && bytes[i] <= 'Z' ? bytes[i] - 'A' + 'a' : bytes[i];
        if (c != '_' && (c < 'a' || c > 'z') && (i == 0 || c < '0' || c > '9'))
            return false;
        gtid->tag[i] = (char)c;
    }
    return true;
}

/* Binary: 8 bytes, of which the last names the form. The plain form counts its origins in the
 * first 7; the tagged form, which servers before 8.3 refuse, in the middle 6. Each origin is a
 * UUID; if tagged, a byte of twice the tag's length, and the tag; then the count of its ranges,
 * and the start and end of each, all of 8 bytes. */

void gtid_set_encode(const struct gtid_set *set, struct buffer *out)
{
    bool tagged = false;
    for (size_t i = 0; i < set->origin_count; i++)
        tagged = tagged || set->origins[i].id.tag[0];
    buffer_add_le(out, tagged ? set->origin_count << 8 | FORM_TAGGED : set->origin_count, 7);
    buffer_add_byte(out, tagged ? FORM_TAGGED : FORM_PLAIN);
    for (size_t i = 0; i < set->origin_count; i++) {
        const struct gtid_origin *origin = &set->origins[i];
        buffer_add(out, origin->id.uuid, UUID_BYTES);
        if (tagged) {
            buffer_add_byte(out, (uint8_t)(2 * strlen(origin->id.tag)));
            buffer_add_text(out, origin->id.tag);
        }
        buffer_add_le(out, origin->range_count, 8);
        for (size_t j = 0; j < origin->range_count; j++) {
            buffer_add_le(out, origin->ranges[j].start, 8);
            buffer_add_le(out, origin->ranges[j].end, 8);
        }
    }
}

static bool decode_origin(struct gtid_set *set, struct cursor *in, bool tagged)
{
    struct gtid id = {0};
    const uint8_t *uuid = NULL;
    uint8_t tag_size = 0;
    uint64_t count = 0;
    if (!cursor_take(in, UUID_BYTES, &uuid) || (tagged && !cursor_byte(in, &tag_size)) ||
        tag_size % 2 || !gtid_take_tag(&id, in, tag_size / 2) || !cursor_le(in, 8, &count))
        return false;
    memcpy(id.uuid, uuid, UUID_BYTES);
    for (uint64_t i = 0; i < count; i++) {
        struct range range = {0};
        if (!cursor_le(in, 8, &range.start) || !cursor_le(in, 8, &range.end) || range.start < 1 ||
            range.end <= range.start || range.end - 1 > GTID_MAX_NUMBER)
            return false;
        gtid_set_add_range(set, &id, range);
    }
    return true;
}

bool gtid_set_decode(struct gtid_set *set, struct cursor in, struct error *err)
{
    uint64_t count = 0;
    uint8_t form = 0;
    bool ok = cursor_le(&in, 7, &count) && cursor_byte(&in, &form) && form <= FORM_TAGGED;
    if (form == FORM_TAGGED)
        count >>= 8;
    for (uint64_t i = 0; ok && i < count; i++)
        ok = decode_origin(set, &in, form == FORM_TAGGED);
    if (!ok || in.left)
        return error_set(err, ERROR_DATA, "a binary GTID set is damaged or of an unknown form");
    return true;
}
