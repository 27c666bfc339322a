/* A table's definition as the server has it now. */
#pragma once

#include "mysql/client.h"
#include "mysql/key_range.h"

/* A zeroed struct is empty. */
struct catalog_entry {
    struct schema *schema; /* not yet shared; a label that the catalog alters is unknown */
    char *definition;      /* for catalog_unchanged */
    struct key_order order;
    uint64_t rows; /* estimates, which may be 0 */
    uint64_t row_bytes;
};

/* Has the session show all that the other calls need. */
MUST_CHECK bool catalog_prepare(struct client *client, struct error *err);

/* Fills an empty entry, which the caller frees after a failure too. Runs a transaction of its
 * own. ERROR_MISSING if there is no such table; ERROR_TABLE if it cannot be read whole. */
MUST_CHECK bool catalog_read(struct client *client, struct table_name name,
                             struct catalog_entry *out, struct error *err);
void catalog_entry_free(struct catalog_entry *entry);

/* ERROR_STALE if DDL has changed the table since. It does not queue behind a waiting ALTER. */
MUST_CHECK bool catalog_unchanged(struct client *client, const struct catalog_entry *entry,
                                  struct error *err);

/* Keeps DDL off the table until the open transaction ends. */
MUST_CHECK bool catalog_hold(struct client *client, struct table_name name, struct error *err);
