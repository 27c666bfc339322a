/* A libpq connection string: a URI, or key=value pairs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct conninfo {
    const char *text;  /* for libpq; may hold secrets */
    const char *shown; /* safe to print */
    bool has_password;
};

/* Fails with ERROR_USAGE, quoting no part of the text. */
MUST_CHECK bool conninfo_parse(struct arena *arena, const char *text, struct conninfo *out,
                               struct error *err);
