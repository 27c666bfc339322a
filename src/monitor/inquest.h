/* A diagnosis in the making, and the phrases that its checks share. */
#pragma once

#include "monitor/diagnosis.h"

struct inquest {
    const struct symptoms *symptoms;
    struct diagnosis *out;
    struct arena *arena; /* the diagnosis's */

    /* A finding affects every table that is not dropped, unless its check sets one of these. */
    uint32_t only_id;
    bool only_failed;
    bool no_tables;
};

/* Fills the diagnosis, with copies of `detail` and `fix`. Returns true. */
bool inquest_found(struct inquest *q, const char *summary, const char *detail, const char *where,
                   const char *fix);

/* A sentence to add to another, on how long the source keeps its log; or "". */
const char *inquest_deadline(struct inquest *q);
const char *inquest_lag_and_deadline(struct inquest *q);

/* Its process and host. */
const char *inquest_agent_name(struct inquest *q);
