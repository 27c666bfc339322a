/* model/witness.h: reading the rows that a statement ends or changes, and telling of them.
 *
 * Such a statement gives three columns last: a row's image before, its image after or NULL, and
 * whether the table has had a U+0000 replaced. */
#pragma once

#include "warehouse/conn.h"

extern const struct sink_witness_ops warehouse_witness_ops;

/* Adds those columns for the row `t`. `known` is NULL, or says which of its values may be told.
 * `after` is NULL for a deletion. Otherwise it has each column's new value, or NULL for one that
 * stays, and `gone` is the condition that the row is deleted instead. */
struct witnessed {
    const char *stream;
    uint32_t table_id;
    const struct layout *layout;
    const bool *known;
    const char *const *after;
    const char *gone;
};

void witness_columns(struct buffer *sql, struct arena *arena, const struct witnessed *what);

/* Tells of one row of the result. Sets *named to whether its key could be read; if not, nothing is
 * told. */
MUST_CHECK bool witness_tell(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                             const PGresult *rows, int row, struct stamp stamp, bool *named,
                             struct error *err);
