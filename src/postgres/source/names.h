/* What a stream's slot and publication are called. */
#pragma once

enum {
    PGS_NAME_BYTES = 64,
};

/* Both hold only a-z, 0-9 and _, so they need no quoting or escaping. */
struct pgs_names {
    char slot[PGS_NAME_BYTES];
    char publication[PGS_NAME_BYTES];
};

/* tailrace_<stream> and tailrace_<stream>_pub, in lower case and with _ for -. The end of a name
 * that is too long gives way to a hash of the whole. */
struct pgs_names pgs_names_of(const char *stream);
