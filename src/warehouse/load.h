/* A copy's rows into its shadow table. The contracts are those of struct sink_ops. */
#pragma once

#include "warehouse/conn.h"

bool load_open(struct sink_conn *conn, uint32_t table_id, uint64_t epoch, const struct copy *copy,
               struct arena *arena, struct loaded_range **ranges, size_t *range_count,
               struct error *err);
bool load_begin(struct sink_conn *conn, uint64_t epoch, const struct copy *copy, struct error *err);
bool load_row(struct sink_conn *conn, const struct value *row, struct error *err);
bool load_end(struct sink_conn *conn, const struct loaded_range *range, struct error *err);
bool load_finish(struct sink_conn *conn, uint64_t epoch, const struct copy *copy,
                 struct error *err);
