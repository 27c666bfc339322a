/* Symmetric signatures as in the Standard Webhooks specification. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Adds the key that a secret stands for: the bytes of "whsec_BASE64", else the text itself. */
MUST_CHECK bool signature_key(struct span secret, struct buffer *key, struct error *err);

/* The value of the header webhook-signature, for the caller to free. */
char *signature_make(struct span key, const char *id, int64_t seconds, struct span body);
