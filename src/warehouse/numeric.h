/* A number's text in the binary form of PostgreSQL's numeric. Pure. */
#pragma once

#include "base/buffer.h"

/* False unless the text is that of a TYPE_DECIMAL value. */
MUST_CHECK bool numeric_add(struct span text, struct buffer *out);
