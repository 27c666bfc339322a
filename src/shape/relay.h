/* A listener that shapes a log's records before it passes them to another. */
#pragma once

#include "shape/ledger.h"

struct relay;

/* Borrows the options, the operations and the ledger. Keeps nothing of the checkpoint. */
struct relay *relay_new(const struct shape_options *options, const struct source_ops *source,
                        struct ledger *ledger, const struct checkpoint *checkpoint,
                        struct listener next);
void relay_free(struct relay *relay); /* accepts NULL */

struct listener relay_listener(struct relay *relay);
