/* MySQL's column types as the model's. */
#pragma once

#include "base/attributes.h"
#include "model/value.h"

/* `source_type` is a bare name as the catalog spells it, in lower case. False if it is unknown. */
MUST_CHECK bool column_type_find(const char *source_type, bool is_unsigned, enum type *out);
