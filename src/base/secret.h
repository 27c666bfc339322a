/* A password that an operator may rotate while the program runs. */
#pragma once

#include "base/arena.h"

struct secret {
    const char *text; /* as it was at the start; or NULL */
    const char *file; /* that it came from; or NULL */
    /* What the file holds now, or NULL if that cannot be told. Thread-safe. */
    const char *(*read)(struct arena *arena, const char *file);
};

/* The one to log in with now; or NULL. */
static inline const char *secret_get(const struct secret *secret, struct arena *arena)
{
    const char *now = secret->file ? secret->read(arena, secret->file) : NULL;
    return now ? now : secret->text;
}
