#include "output/http/base64.h"

#include <openssl/evp.h>
#include <sys/param.h>

enum {
    STEP_BYTES = 3 << 20, /* OpenSSL counts in int */
};

void base64_encode(struct buffer *out, struct span bytes)
{
    for (size_t at = 0; at < bytes.size; at += STEP_BYTES) {
        size_t size = MIN(bytes.size - at, STEP_BYTES);
        EVP_EncodeBlock(buffer_extend(out, base64_size(size) + 1), bytes.bytes + at, (int)size);
        out->size--; /* its NUL */
    }
}

bool base64_decode(struct buffer *out, struct span text)
{
    while (text.size && text.bytes[text.size - 1] == '=')
        text.size--;
    for (size_t at = 0; at < text.size; at += 4) {
        size_t size = MIN(text.size - at, 4);
        uint8_t group[4] = {'A', 'A', 'A', 'A'};
        uint8_t bytes[3];
        memcpy(group, text.bytes + at, size);
        if (size == 1 || memchr(group, '=', 4) || EVP_DecodeBlock(bytes, group, 4) != 3)
            return false;
        buffer_add(out, bytes, size - 1);
    }
    return true;
}
