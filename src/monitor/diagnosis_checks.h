/* The checks of a diagnosis, in their order. */
#pragma once

#include "monitor/inquest.h"

struct diagnosis_check {
    const char *name; /* NULL ends the list */
    bool needs_status;
    /* With a finding, it fills the diagnosis's summary, detail, where and fix. */
    bool (*finds)(struct inquest *inquest);
};

/* With no status, one of them always has a finding. */
extern const struct diagnosis_check diagnosis_checks[];
