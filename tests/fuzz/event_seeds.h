/* The seeds of events_fuzz.c. */
#pragma once

#include "fuzz.h"

enum trait {
    TRAIT_MARIADB = 1,
    TRAIT_NO_GTIDS = 2,
    TRAIT_FOLDS_CASE = 4,
};

void event_seeds(struct arena *arena);
