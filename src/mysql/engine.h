/* What a table's storage engine does. */
#pragma once

#include <strings.h>

#include "model/schema.h"

/* Only InnoDB is known to roll back, and to obey foreign keys. */
static inline bool engine_is_innodb(const struct schema *schema)
{
    return schema->engine && strcasecmp(schema->engine, "InnoDB") == 0;
}
