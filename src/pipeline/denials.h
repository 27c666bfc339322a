/* Tables that lack a right, and come back by themselves when it is granted. */
#pragma once

#include "pipeline/session.h"

/* If the cause is a denial, and the copy has loaded enough to be worth a longer wait for the
 * grant, puts its next try off and returns true. */
bool denials_put_off(struct entry *entry, const char *what, const struct error *cause);

/* What a table that is about to fail of this cause waits for. */
enum denier denials_blame(const struct table *table, const struct error *cause);

/* False while a failed table may yet be copied at the next review, with no grant. */
bool denials_are_explained(const struct session *session);

/* Call it between transactions. */
MUST_CHECK bool denials_review(struct session *session, struct error *err);
