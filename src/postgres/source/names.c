#include "postgres/source/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum {
    MAX_STREAM_BYTES = PGS_NAME_BYTES - sizeof "tailrace__pub",
    HASH_BYTES = sizeof "_01234567" - 1,
};

struct pgs_names pgs_names_of(const char *stream)
{
    char folded[MAX_STREAM_BYTES + 1] = {0};
    size_t size = strlen(stream);
    for (size_t i = 0; i < size && i < MAX_STREAM_BYTES; i++)
        folded[i] = (char)(isalnum((unsigned char)stream[i]) ? tolower(stream[i]) : '_');
    if (size > MAX_STREAM_BYTES)
        (void)snprintf(folded + MAX_STREAM_BYTES - HASH_BYTES, HASH_BYTES + 1, "_%08x",
                       (unsigned)XXH32(stream, size, 0));
    struct pgs_names names;
    (void)snprintf(names.slot, sizeof names.slot, "tailrace_%s", folded);
    (void)snprintf(names.publication, sizeof names.publication, "tailrace_%s_pub", folded);
    return names;
}
