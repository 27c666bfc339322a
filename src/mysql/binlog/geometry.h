/* MySQL's stored geometry (SRID, then WKB) to EWKB. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "model/value.h"

/* The value borrows from `stored` or the arena. No bytes give no bytes. False if it is otherwise
 * too short to be a geometry. */
MUST_CHECK bool geometry_to_value(struct span stored, struct arena *arena, struct value *out);
