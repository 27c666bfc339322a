/* What to tell the operator when the server refuses a statement. */
#pragma once

#include "mysql/client.h"

/* After a statement on one table failed: makes a refusal ERROR_TABLE, with the GRANT if one would
 * mend it. Returns false. */
bool refusal_blame_table(struct client *client, struct table_name name, struct error *err);

/* Sets the hint to "GRANT privilege ON object TO" the connection's account. */
void refusal_hint_grant(struct client *client, const char *privilege, const char *object,
                        struct error *err);
