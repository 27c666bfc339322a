/* What a running agent knows of itself. The pipeline writes it once a batch, never once a row, and
 * any thread may read it. The counts run from the start of the process. */
#pragma once

#include "base/pulse.h"

enum activity {
    ACTIVITY_STARTING,
    ACTIVITY_ACTIVE,
    ACTIVITY_STANDBY,
    ACTIVITY_PAUSED,
    ACTIVITY_NO_SOURCE,    /* its log cannot be read */
    ACTIVITY_NO_WAREHOUSE, /* it cannot be reached or written */
    ACTIVITY_NO_JOURNAL,   /* the same, of its folder */
    ACTIVITY_COUNT,
};

/* What was being tried. */
enum setback {
    SETBACK_CHECK,
    SETBACK_READ,
    SETBACK_COPY,
    SETBACK_WRITE,
    SETBACK_COUNT,
};

struct vitals {
    struct pulse pulse;
    _Atomic enum activity activity;
    _Atomic uint64_t changes;
    _Atomic uint64_t commits;
    _Atomic uint64_t copied_rows;
    _Atomic uint64_t setbacks[SETBACK_COUNT];
};

/* One word, for scripts; and a phrase, for people. */
const char *activity_name(enum activity activity);
const char *activity_text(enum activity activity);

const char *setback_name(enum setback setback);
