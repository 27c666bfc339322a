/* Events as the wal2json plugin writes changes in its format 1. doc/wal2json.md lists the
 * differences. */
#pragma once

#include "format/writer.h"
#include "model/event.h"

/* Writes nothing for a schema change or a notice. */
void wal2json_event(struct writer *writer, const struct event *event, bool key_only);
