/* Tables that failed for want of a right, and come back by themselves when it is granted. */
#pragma once

#include "pipeline/session.h"

/* Call it between transactions. */
MUST_CHECK bool denials_review(struct session *session, struct error *err);
