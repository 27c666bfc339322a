#include "output/http/signature.h"

#include <inttypes.h>
#include <openssl/hmac.h>

#include "base/mem.h"
#include "output/http/base64.h"

bool signature_key(struct span secret, struct buffer *key, struct error *err)
{
    static const char prefix[] = "whsec_";
    size_t skip = sizeof prefix - 1;
    if (secret.size < skip || memcmp(secret.bytes, prefix, skip) != 0) {
        buffer_add(key, secret.bytes, secret.size);
        return true;
    }
    if (base64_decode(key, (struct span){secret.bytes + skip, secret.size - skip}) && key->size)
        return true;
    error_set(err, ERROR_USAGE, "its secret starts with whsec_, but what follows is not base64");
    return error_hint(err, "Make its secret_file with: echo whsec_$(openssl rand -base64 32)");
}

char *signature_make(struct span key, const char *id, int64_t seconds, struct span body)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s.%" PRId64 ".", id, seconds);
    buffer_add(&text, body.bytes, body.size);
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    mem_check(HMAC(EVP_sha256(), key.bytes, (int)key.size, text.bytes, text.size, digest, &size));
    buffer_clear(&text, 0);
    buffer_add_text(&text, "v1,");
    base64_encode(&text, (struct span){digest, size});
    return buffer_take_text(&text);
}
