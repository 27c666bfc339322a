/* The text of a set: UUID:1-5:7:tag:1-2,UUID:3. A tag holds for the ranges after it. MariaDB's is
 * 0-1-100,2-1-7. No server mixes the two, but a damaged log can, and its set must read back. */
#include <stdlib.h>

#include "mysql/binlog/gtid_private.h"

#define WHITE_SPACE " \t\r\n"

/* The text form's groups, in bytes. */
static const uint8_t uuid_groups[] = {4, 2, 2, 2, 6};

/* Takes `mark` if it is next, and the white space around it. */
static bool take_mark(const char **text, char mark)
{
    *text += strspn(*text, WHITE_SPACE);
    if (**text != mark)
        return false;
    *text += 1 + strspn(*text + 1, WHITE_SPACE);
    return true;
}

static bool parse_uuid(const char **text, uint8_t *uuid)
{
    for (size_t i = 0; i < COUNT_OF(uuid_groups); i++) {
        if ((i > 0 && !take_mark(text, '-')) ||
            strspn(*text, "0123456789abcdefABCDEF") != (size_t)2 * uuid_groups[i])
            return false;
        for (size_t j = 0; j < uuid_groups[i]; j++, *text += 2)
            *uuid++ = (uint8_t)strtoul((char[]){(*text)[0], (*text)[1], 0}, NULL, 16);
    }
    return true;
}

static bool parse_number(const char **text, uint64_t *out)
{
    size_t digits = strspn(*text, "0123456789");
    *out = digits ? strtoull(*text, NULL, 10) : 0;
    *text += digits;
    return *out >= 1 && *out <= GTID_MAX_NUMBER;
}

static bool parse_origins_of_uuid(struct gtid_set *set, const char **text)
{
    struct gtid id = {0};
    if (!parse_uuid(text, id.uuid))
        return false;
    bool ends_in_range = false;
    while (take_mark(text, ':')) {
        ends_in_range = **text >= '0' && **text <= '9';
        if (!ends_in_range) {
            struct cursor tag = {(const uint8_t *)*text, strcspn(*text, ":," WHITE_SPACE)};
            *text += tag.left;
            if (!tag.left || !gtid_take_tag(&id, &tag, tag.left))
                return false;
            continue;
        }
        uint64_t first = 0;
        if (!parse_number(text, &first))
            return false;
        uint64_t last = first;
        if (take_mark(text, '-') && (!parse_number(text, &last) || last < first))
            return false;
        gtid_set_add_range(set, &id, (struct range){first, last + 1});
    }
    return ends_in_range;
}

static bool parse_domain(struct gtid_set *set, const char **text)
{
    struct domain_gtid gtid;
    if (!domain_gtid_parse(text, &gtid))
        return false;
    gtid_domains_raise(&set->domains, gtid);
    return true;
}

bool gtid_set_parse(struct gtid_set *set, const char *text, struct error *err)
{
    const char *next = text + strspn(text, WHITE_SPACE);
    bool ok = true;
    if (*next) {
        do {
            bool has_ranges = next[strcspn(next, ":,")] == ':';
            ok = has_ranges ? parse_origins_of_uuid(set, &next) : parse_domain(set, &next);
        } while (ok && take_mark(&next, ','));
    }
    if (!ok || *next)
        return error_set(err, ERROR_DATA, "a GTID set is malformed at character %td",
                         next - text + 1);
    return true;
}

static void format_uuid(const uint8_t *uuid, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(uuid_groups); uuid += uuid_groups[i++]) {
        if (i > 0)
            buffer_add_byte(out, '-');
        buffer_add_hex(out, uuid, uuid_groups[i]);
    }
}

void gtid_format(const struct gtid *gtid, struct buffer *out)
{
    struct domain_gtid mariadb = gtid->mariadb;
    if (mariadb.number) {
        gtid_domains_format(&(struct gtid_domains){&mariadb, 1}, out);
        return;
    }
    format_uuid(gtid->uuid, out);
    if (gtid->tag[0]) {
        buffer_add_byte(out, ':');
        buffer_add_text(out, gtid->tag);
    }
    buffer_add_byte(out, ':');
    buffer_add_decimal(out, gtid->number);
}

void gtid_set_format(const struct gtid_set *set, struct buffer *out)
{
    gtid_domains_format(&set->domains, out);
    for (size_t i = 0; i < set->origin_count; i++) {
        const struct gtid_origin *origin = &set->origins[i];
        if (i == 0 || memcmp(origin[-1].id.uuid, origin->id.uuid, UUID_BYTES) != 0) {
            if (i > 0 || set->domains.count)
                buffer_add_byte(out, ',');
            format_uuid(origin->id.uuid, out);
        }
        if (origin->id.tag[0]) {
            buffer_add_byte(out, ':');
            buffer_add_text(out, origin->id.tag);
        }
        for (size_t j = 0; j < origin->range_count; j++) {
            struct range range = origin->ranges[j];
            buffer_add_byte(out, ':');
            buffer_add_decimal(out, range.start);
            if (range.end - range.start > 1) {
                buffer_add_byte(out, '-');
                buffer_add_decimal(out, range.end - 1);
            }
        }
    }
}
