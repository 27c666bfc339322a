/* OpenSSL's base64, for buffers. */
#pragma once

#include "base/buffer.h"

static inline size_t base64_size(size_t size)
{
    return (size + 2) / 3 * 4;
}

/* Both add to `out`. Decoding takes text with or without padding, and fails on anything else. */
void base64_encode(struct buffer *out, struct span bytes);
MUST_CHECK bool base64_decode(struct buffer *out, struct span text);
