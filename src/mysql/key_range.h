/* Ranges of a table's key, as SQL. MySQL makes every comparison. No I/O.
 *
 * A bound is the key's first parts, separated by commas. Each is "a" or "d", for the direction of
 * the index, and then a number, a time or hexadecimal bytes: "a42,d2024-01-31,a6f6b". */
#pragma once

#include "model/source.h"

enum {
    KEY_ORDER_MAX_PARTS = 32,
};

/* The key's first parts, as far as its index keeps rows in the order of their whole values. */
struct key_order {
    size_t part_count;
    bool descending[KEY_ORDER_MAX_PARTS];
};

/* Whether an index can find the values of this column that are above a bound. */
bool key_range_can_compare(const struct column *column);

/* Adds " FROM table", and the condition for a range that is not the whole table. ERROR_STALE for
 * a bound that is not one of this key. */
MUST_CHECK bool key_range_add_from(struct buffer *sql, const struct schema *schema,
                                   struct key_range range, struct error *err);

/* Adds a query whose one row, if any, starts with the parts of the `rows`th key above `lower`. */
MUST_CHECK bool key_range_add_split(struct buffer *sql, const struct schema *schema,
                                    const struct key_order *order, const char *lower, uint64_t rows,
                                    struct error *err);

/* The bound that such a row stands for. The caller frees it. */
char *key_range_bound(const struct key_order *order, const struct span *parts);
