/* Times in columns that were made before MySQL 5.6.4, or by MariaDB with mysql56_temporal_format
 * off. Only MariaDB's have fractions, and a table map does not say how many digits. `type` is one
 * of the LOGGED_OLD_ types, and `digits` is at most TEMPORAL_MAX_DIGITS. */
#pragma once

#include "base/cursor.h"
#include "model/value.h"

bool temporal_is_old(uint8_t type);
unsigned temporal_old_size(uint8_t type, unsigned digits);

/* False for damaged bytes. */
MUST_CHECK bool temporal_old(uint8_t type, struct cursor in, unsigned digits, struct value *out);
