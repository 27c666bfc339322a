#include "mysql/binlog/gtid_domains.h"

#include <errno.h>
#include <stdlib.h>

#include "base/mem.h"

static bool parse_number(const char **text, uint64_t max, uint64_t *out)
{
    size_t digits = strspn(*text, "0123456789");
    errno = 0;
    *out = strtoull(*text, NULL, 10);
    *text += digits;
    return digits > 0 && errno == 0 && *out <= max;
}

static bool take_dash(const char **text)
{
    bool found = **text == '-';
    *text += found;
    return found;
}

bool domain_gtid_parse(const char **text, struct domain_gtid *out)
{
    uint64_t domain = 0;
    uint64_t server_id = 0;
    uint64_t number = 0;
    bool ok = parse_number(text, UINT32_MAX, &domain) && take_dash(text) &&
              parse_number(text, UINT32_MAX, &server_id) && take_dash(text) &&
              parse_number(text, UINT64_MAX, &number);
    *out = (struct domain_gtid){(uint32_t)domain, (uint32_t)server_id, number};
    return ok;
}

void gtid_domains_format(const struct gtid_domains *domains, struct buffer *out)
{
    for (size_t i = 0; i < domains->count; i++) {
        if (i > 0)
            buffer_add_byte(out, ',');
        buffer_add_decimal(out, domains->last[i].domain);
        buffer_add_byte(out, '-');
        buffer_add_decimal(out, domains->last[i].server_id);
        buffer_add_byte(out, '-');
        buffer_add_decimal(out, domains->last[i].number);
    }
}

/* Where the domain is, or belongs. */
static size_t place_of(const struct gtid_domains *domains, uint32_t domain)
{
    size_t at = 0;
    while (at < domains->count && domains->last[at].domain < domain)
        at++;
    return at;
}

const struct domain_gtid *gtid_domains_find(const struct gtid_domains *domains, uint32_t domain)
{
    size_t at = place_of(domains, domain);
    return at < domains->count && domains->last[at].domain == domain ? &domains->last[at] : NULL;
}

void gtid_domains_put(struct gtid_domains *domains, struct domain_gtid gtid)
{
    size_t at = place_of(domains, gtid.domain);
    if (!gtid_domains_find(domains, gtid.domain)) {
        domains->last = mem_resize(domains->last, domains->count + 1, sizeof gtid);
        memmove(domains->last + at + 1, domains->last + at, (domains->count++ - at) * sizeof gtid);
    }
    domains->last[at] = gtid;
}

void gtid_domains_raise(struct gtid_domains *domains, struct domain_gtid gtid)
{
    const struct domain_gtid *last = gtid_domains_find(domains, gtid.domain);
    if (!last || last->number < gtid.number)
        gtid_domains_put(domains, gtid);
}

bool gtid_domains_has(const struct gtid_domains *domains, struct domain_gtid gtid)
{
    const struct domain_gtid *last = gtid_domains_find(domains, gtid.domain);
    return last && (last->number > gtid.number ||
                    (last->number == gtid.number && last->server_id == gtid.server_id));
}
