/* A set's insides, for the files that implement gtid.h. */
#pragma once

#include "mysql/binlog/gtid.h"

enum {
    UUID_BYTES = 16,
};

struct range {
    uint64_t start;
    uint64_t end; /* the first number after it */
};

/* A set's origins are sorted by UUID and tag. Each has at least one range; its ranges are sorted
 * and do not touch. */
struct gtid_origin {
    struct gtid id; /* its number is unused */
    struct range *ranges;
    size_t range_count;
    size_t range_capacity;
};

void gtid_set_add_range(struct gtid_set *set, const struct gtid *id, struct range range);
