/* A table map event: which table a number stands for, and how its columns are laid out. */
#pragma once

#include "model/schema.h"
#include "mysql/binlog/event.h"

/* Borrows from the event. */
struct table_map {
    uint64_t id;
    struct table_name name;
    struct span layout; /* the rest of the event: equal bytes can share a row_decoder */
};

/* Takes the post-header that table maps and row events begin with: the table's id, two bytes of
 * flags, and whatever else is in it. */
MUST_CHECK bool table_map_take_header(const struct binlog_format *format, uint8_t event_type,
                                      struct cursor *in, uint64_t *id, uint16_t *flags,
                                      struct cursor *rest);

/* Reads no more than the id and the name, so it works for tables of any type. */
MUST_CHECK bool table_map_parse(const struct binlog_format *format, const struct event *event,
                                struct table_map *out, struct error *err);
