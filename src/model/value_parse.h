/* Values from the text that PostgreSQL prints for them, in ISO, UTC and hex. Pure. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "model/value.h"

/* False if the text is no value of the type, or the type is none of PostgreSQL's. The value borrows
 * `text`, but for TYPE_BYTES, which is in the arena. Two instants of the year 294247 come out as
 * the infinities. */
MUST_CHECK bool value_parse(enum type type, struct span text, struct arena *arena,
                            struct value *out);
