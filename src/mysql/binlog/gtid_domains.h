/* MariaDB's GTIDs. Each replication domain is one sequence of transactions, so its last GTID
 * stands for all before it. The numbers rise along it, unless gtid_strict_mode is off and several
 * servers write to one domain. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct domain_gtid {
    uint32_t domain;
    uint32_t server_id; /* where it was first committed */
    uint64_t number;    /* from 1 */
};

/* The last GTID of each domain, in their order. A zeroed struct is empty. */
struct gtid_domains {
    struct domain_gtid *last;
    size_t count;
};

/* Reads "0-1-100" and moves past it. */
MUST_CHECK bool domain_gtid_parse(const char **text, struct domain_gtid *out);

/* Appends "0-1-100,2-1-7". */
void gtid_domains_format(const struct gtid_domains *domains, struct buffer *out);

/* Both make the GTID its domain's last; gtid_domains_raise only if its number is higher. */
void gtid_domains_put(struct gtid_domains *domains, struct domain_gtid gtid);
void gtid_domains_raise(struct gtid_domains *domains, struct domain_gtid gtid);

/* NULL if the domain has none. */
const struct domain_gtid *gtid_domains_find(const struct gtid_domains *domains, uint32_t domain);
bool gtid_domains_has(const struct gtid_domains *domains, struct domain_gtid gtid);
