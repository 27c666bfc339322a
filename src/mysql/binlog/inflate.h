/* What MariaDB compresses with zlib: events under log_bin_compress, and COMPRESSED columns.
 * Up to 1 GB may come of one. Damaged bytes fail with ERROR_DATA. */
#pragma once

#include "mysql/binlog/event.h"

bool inflate_is_event(uint8_t type);

/* Turns a compressed event into its plain form, whose body replaces the buffer's contents. */
MUST_CHECK bool inflate_event(const struct binlog_format *format, struct event *event,
                              struct buffer *body, struct error *err);

/* Turns a COMPRESSED column's stored bytes into its value's, which may be in the arena. */
MUST_CHECK bool inflate_cell(struct cursor *cell, struct arena *arena, struct error *err);
