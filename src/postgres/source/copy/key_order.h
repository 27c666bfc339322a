/* The order of a table's key, as its index has it, and the SQL that finds rows by it. The server
 * compares every key, with the index's own operators, so ranges are exact for any type and
 * collation. In all this SQL the table is `t`. */
#pragma once

#include "model/audit.h"
#include "postgres/pg.h"
#include "postgres/source/catalog/table.h"

struct pgs_key_part {
    size_t place;       /* in the schema's key */
    const char *column; /* an expression of the type */
    const char *type;   /* under all its domains */
};

/* The index's leading columns. With none, the table cannot be split. */
struct pgs_key_order {
    struct pgs_key_part *parts;
    size_t part_count;
    const char *operators; /* the schema that has them, quoted */
};

MUST_CHECK bool pgs_key_order_read(struct pg *pg, const struct pgs_table *table,
                                   struct arena *arena, struct pgs_key_order *out,
                                   struct error *err);

/* Adds a WHERE clause. ERROR_STALE for a bound that was made under another order. */
MUST_CHECK bool pgs_key_add_range(struct buffer *sql, const struct pgs_key_order *order,
                                  struct key_range range, struct error *err);

/* Adds the parts, with commas between. */
void pgs_key_add_columns(struct buffer *sql, const struct pgs_key_order *order);

/* Adds an expression for the text of a row's bound. */
void pgs_key_add_bound(struct buffer *sql, const struct pgs_key_order *order);

/* Adds a WHERE clause that finds at least these keys. The first uses the index, and the server
 * refuses it if a text is no value of its type. The second takes any text, and scans the table. */
void pgs_key_add_lookup(struct buffer *sql, const struct schema *schema,
                        const struct pgs_key_order *order, const struct key_page *keys);
void pgs_key_add_search(struct buffer *sql, const struct schema *schema,
                        const struct key_page *keys);
