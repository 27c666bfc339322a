/* Reading a table for a copy. See source_ops, and doc/postgres-copy.md for the reasoning. */
#pragma once

#include "postgres/source/private.h"

bool pgs_copy_begin(struct source_conn *conn, struct source_log *log, struct table_name name,
                    uint64_t epoch, struct copy *out, struct error *err);
bool pgs_copy_split(struct source_conn *conn, const struct copy *copy, const char *lower,
                    uint64_t max_bytes, char **upper, struct error *err);
bool pgs_copy_read(struct source_conn *conn, const struct copy *copy, struct key_range range,
                   row_consumer *consume, void *context, struct error *err);
