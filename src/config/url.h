/* A source's URL: scheme://user:password@host:port,host:port */
#pragma once

#include "model/source.h"

/* Stands for a secret, whatever its length. */
#define HIDDEN_SECRET "********"

struct url_scheme {
    const char *name; /* NULL ends a list */
    uint16_t default_port;
    bool for_libpq; /* which reads the URL itself */
};

struct url {
    size_t scheme;    /* an index into the list of schemes */
    const char *text; /* only for libpq, and then there is no user, password or host */
    bool has_password;
    const char *user;
    const char *password; /* or NULL */
    const struct endpoint *hosts;
    size_t host_count;
    const char *shown; /* safe to print; NULL if there is no URL */
};

/* An address to listen on: host:port. Fails with ERROR_USAGE. */
MUST_CHECK bool url_parse_address(struct arena *arena, const char *text, struct endpoint *out,
                                  struct error *err);

/* Fails with ERROR_USAGE, quoting no part of the text: in a malformed URL, any part may be the
 * password. */
MUST_CHECK bool url_parse(struct arena *arena, const char *text, const struct url_scheme *schemes,
                          struct url *out, struct error *err);
