/* ENUM and SET labels that the catalog cannot show, learned from rows that hold them. */
#pragma once

#include "mysql/client.h"

bool labels_all_known(const struct schema *schema);

/* Fills in the unknown labels of a schema that is not yet shared. One stays unknown if a scan of
 * at most limit_ms finds no row with it. */
MUST_CHECK bool labels_look_up(struct client *client, struct schema *schema, int64_t limit_ms,
                               struct error *err);

/* Whether the schemas are equal but for their ancestors, and labels that one does not know. */
bool labels_schemas_agree(const struct schema *a, const struct schema *b);
