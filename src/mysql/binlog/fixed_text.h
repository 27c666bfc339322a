/* MariaDB's UUID, INET4 and INET6, which are logged as a BINARY and read as text. */
#pragma once

#include "base/buffer.h"

enum {
    FIXED_TEXT_MAX_BYTES = 16,
};

struct fixed_text {
    const char *source_type;
    size_t stored_bytes;
    size_t max_characters;
    void (*spell)(const uint8_t *stored, struct buffer *out); /* appends, as the server does */
};

/* NULL for any other type. */
const struct fixed_text *fixed_text_find(const char *source_type);
