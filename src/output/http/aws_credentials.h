/* An output's AWS keys: from the environment, the shared files or a credential_process.
 * No metadata service is ever asked. Used by one thread. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/stop.h"
#include "model/output.h"

/* A zeroed struct has none yet. Times are the wall clock's, as AWS gives them. */
struct aws_credentials {
    struct arena arena;
    const char *key_id;
    const char *secret;
    const char *token;  /* or NULL */
    const char *origin; /* for messages */
    int64_t expires_us; /* INT64_MAX if they do not say */
    int64_t renew_us;   /* set it to 0 when AWS calls them expired */
};

/* Makes them fit to sign with, which may free their strings. Files are read again each minute, and
 * a process is run again before its keys expire. If that fails, keys still in date are kept. */
MUST_CHECK bool aws_credentials_renew(struct aws_credentials *credentials,
                                      const struct output *output, int64_t now_us,
                                      struct stop *stop, struct error *err);
void aws_credentials_free(struct aws_credentials *credentials);
