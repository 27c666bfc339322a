/* Finds the valid name that a mistyped one is closest to. */
#pragma once

#include <stddef.h>

/* Set `typed`, zero the rest, offer each valid name, then read `best`. Names are borrowed. */
struct nearest {
    const char *typed;
    const char *best; /* NULL until a name is offered */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Measures `spelling` but offers `name`, for a name that people also know in another form. */
void nearest_offer_as(struct nearest *nearest, const char *spelling, const char *name);
