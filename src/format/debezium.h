/* Events as Debezium's connectors write them with their default settings, through a JSON converter
 * with schemas off. doc/debezium.md lists the differences. */
#pragma once

#include "format/row.h"
#include "model/event.h"

cell_writer debezium_cell;

/* Writes nothing for a schema change or a notice. */
void debezium_event(struct writer *writer, const struct event *event, const char *stream,
                    struct row_style style);
