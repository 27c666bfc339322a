/* tailrace's own form of an event, which the formats json and msgpack share. See doc/events.md. */
#pragma once

#include "format/row.h"
#include "model/event.h"

/* Any value but an absent one. */
void native_value(struct writer *writer, const struct column *column, const struct value *value);

/* Leaves an absent value out. */
cell_writer native_cell;

/* `key` is written already, or empty. */
void native_event(struct writer *writer, const struct event *event, struct span key,
                  struct row_style style);
