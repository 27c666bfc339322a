/* The strings of a JSON document, and the SQL values that it holds as "opaque" bytes. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Quoted and escaped. */
void json_add_string(struct buffer *out, struct cursor text);

/* `type` is an enum logged_type. False for damaged bytes. */
MUST_CHECK bool json_add_opaque(struct buffer *out, uint8_t type, struct cursor data);
