/* Acts on what `resnapshot`, or the limit on a pause, has asked for. */
#pragma once

#include "pipeline/session.h"

/* ERROR_PAUSED if the stream is. It commits a REQUEST_AFRESH, and fails with ERROR_GAP. */
MUST_CHECK bool requests_take(struct session *session, struct error *err);

/* At a held gap, a request is the operator's word that the missing changes will not come. Then
 * this commits that and fails with ERROR_GAP, for a new session to start afresh. */
MUST_CHECK bool requests_settle_gap(struct session *session, struct error *err);
