/* Named instants at which a test can make the program die or fail. They exist only in a build
 * configured with --enable-fault-points; doc/development.md lists them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum fault_point {
    FAULT_BEFORE_COMMIT,
    FAULT_AFTER_COMMIT,
    FAULT_BETWEEN_MERGES,
    FAULT_SPILL_WRITE,
    FAULT_SOURCE_LOCKED,
    FAULT_COPY_STARTED,
    FAULT_RANGE_LOADED,
    FAULT_BEFORE_LOAD_FINISH,
    FAULT_AFTER_LOAD_FINISH,
    FAULT_PUBLICATION,
    FAULT_UNPARK,
    FAULT_XA_PREPARE,
    FAULT_XA_RESOLVE,
    FAULT_ALTER,
    FAULT_POINT_COUNT,
};

#ifdef FAULT_POINTS

/* Arms the points that TAILRACE_FAULTS names. Call it before any thread starts. */
MUST_CHECK bool fault_arm(struct error *err);

/* Counts a hit, from any thread. If the point's turn has come, it kills the process, or returns
 * false with ERROR_RETRY and with errno set to ENOSPC. */
MUST_CHECK bool fault_pass(enum fault_point point, struct error *err);

#else

#define fault_arm(err) true
#define fault_pass(point, err) true

#endif
