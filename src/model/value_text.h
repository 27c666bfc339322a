/* Values as text that PostgreSQL reads back exactly, whatever the session's settings. Pure. */
#pragma once

#include "base/buffer.h"
#include "model/value.h"

/* Adds a present value, unquoted: "t", "\x00ff", "0044-03-15 12:00:00.5+00 BC". But for the layout
 * of reals, it is also what PostgreSQL prints, in ISO and UTC. False for VALUE_BAD_DATE, for a
 * value that is not of the type, and for TYPE_BIT, TYPE_TIME and TYPE_VECTOR. */
bool value_text_add(struct buffer *out, enum type type, const struct value *value);
