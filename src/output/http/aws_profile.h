/* One profile in AWS's shared credentials and config files. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* What is not set is NULL. */
struct aws_profile {
    bool found;
    const char *key_id;
    const char *secret;
    const char *token;
    const char *process;
    const char *unsupported; /* the name of a setting that asks for a role or a sign-on */
};

/* Reads both files, of which the credentials file wins. One that does not exist is empty. */
MUST_CHECK bool aws_profile_load(struct arena *arena, const char *name, struct aws_profile *out,
                                 struct error *err);
