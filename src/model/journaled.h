/* What a checkpoint says of its journal, to a process that has no other sight of it. */
#pragma once

#include "model/checkpoint.h"

/* Whether the agent that last committed kept a journal. A damaged mark counts as one. */
bool checkpoint_is_journaled(const struct checkpoint *checkpoint);
