/* The signs that a table with no rule of its own is another under a different name, whose rule an
 * output would miss. Pure. */
#pragma once

#include "output/view.h"

/* Whether the rule fits the view's table, and would keep back something that is sent without it. */
bool suspicion_fits(struct rule rule, const struct view *view);

/* Whether the view, which has a shape, may be sent. `is_new` if the output has not yet accepted
 * the table, and `was_suspect` if it has refused it. Fails with ERROR_TABLE. */
MUST_CHECK bool suspicion_clears(struct view *view, const struct viewpoint *viewpoint,
                                 uint64_t sequence, bool is_new, bool was_suspect,
                                 struct error *err);
