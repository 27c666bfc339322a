/* How much WAL a stream's slot keeps, and letting go of it. */
#pragma once

#include "model/observation.h"
#include "postgres/source/private.h"

/* See source_ops. */
bool pgs_retention(struct source_conn *conn, const char *position, struct retention *out,
                   struct error *err);

extern const struct source_slot_ops pgs_slot_ops;
