#include "shape/mask.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "shape/mask_text.h"
#include "shape/native_text.h"

#define REDACTED "[redacted]"
#define STARS "****"
/* Not UTF-8, so that no text has the same hash. */
#define KEY_LABEL "\xff tailrace key fingerprint"

enum {
    HASH_DIGITS = 2 * SHA256_DIGEST_LENGTH,
    KEY_FINGERPRINT_DIGITS = 16,
    LAST_CHARACTERS = 4,
    MAX_CHARACTER_BYTES = 4,
    KEEP_SCRATCH_BYTES = 64 << 10,
};

struct masker {
    EVP_MAC_CTX *hmac; /* NULL with no key */
    struct buffer scratch;
};

/* NULL if the step takes the type; else what it does take. */
static const char *refusal(enum step step, const struct column *column)
{
    enum type type = native_text_is_words(column) ? TYPE_TEXT : column->type;
    bool exact_number = type == TYPE_INT16 || type == TYPE_INT32 || type == TYPE_INT64 ||
                        type == TYPE_UINT64 || type == TYPE_DECIMAL;
    switch (step) {
    case STEP_TRIM:
    case STEP_LOWER:
        return type == TYPE_TEXT ? NULL : "only text";
    case STEP_LAST4:
        return type == TYPE_TEXT || exact_number ? NULL : "only text, integers and decimals";
    case STEP_HASH:
        return type != TYPE_FLOAT && type != TYPE_DOUBLE ? NULL : "any type but FLOAT and DOUBLE";
    default:
        return NULL;
    }
}

static bool makes_text(enum step step, enum type type)
{
    return step == STEP_HASH || step == STEP_REDACT || step == STEP_LAST4 ||
           (type == TYPE_NATIVE && step != STEP_NULL);
}

static struct column as_text(const struct column *in, enum step step)
{
    static const uint64_t lengths[] = {
        [STEP_HASH] = HASH_DIGITS,
        [STEP_REDACT] = sizeof REDACTED - 1,
        [STEP_LAST4] = sizeof STARS - 1 + LAST_CHARACTERS,
    };
    return (struct column){
        .name = in->name,
        .type = TYPE_TEXT,
        .length = lengths[step],
        .nullable = in->nullable,
        .verbatim = in->verbatim,
        .source_type = "varchar",
        .charset = "utf8mb4",
        .collation = "utf8mb4_bin",
    };
}

bool mask_column(const struct column_steps *steps, const struct column *in, struct column *out,
                 struct error *err)
{
    *out = *in;
    for (size_t i = 0; i < steps->step_count; i++) {
        enum step step = steps->steps[i];
        const char *takes = refusal(step, out);
        if (takes) {
            error_set(err, ERROR_TABLE, "\"%s\" does not take column \"%s\", of type %s",
                      step_names[step], out->name, out->source_type);
            return error_hint(err, "It takes %s. \"null\" and \"redact\" take any column.", takes);
        }
        if (makes_text(step, out->type))
            *out = as_text(out, step);
        out->nullable = out->nullable || step == STEP_NULL;
    }
    return true;
}

bool mask_merges(const struct column_steps *steps)
{
    for (size_t i = 0; i < steps->step_count; i++)
        if (steps->steps[i] != STEP_HASH)
            return true;
    return false;
}

/* OpenSSL fails here only with no memory or no SHA-256, and no value may go on unmasked. */
static void require(bool done)
{
    if (done)
        return;
    log_error("OpenSSL cannot compute HMAC-SHA256");
    abort();
}

struct masker *masker_new(struct span key)
{
    struct masker *masker = mem_new(1, sizeof *masker);
    if (!key.size)
        return masker;
    char digest[] = OSSL_DIGEST_NAME_SHA2_256;
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end(),
    };
    EVP_MAC *mac = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    masker->hmac = mac ? EVP_MAC_CTX_new(mac) : NULL;
    EVP_MAC_free(mac);
    require(masker->hmac && EVP_MAC_init(masker->hmac, key.bytes, key.size, parameters));
    return masker;
}

void masker_free(struct masker *masker)
{
    if (!masker)
        return;
    EVP_MAC_CTX_free(masker->hmac);
    buffer_free(&masker->scratch);
    free(masker);
}

/* Moves the scratch space's contents to the arena. */
static struct value keep(struct masker *masker, struct arena *arena)
{
    size_t size = masker->scratch.size;
    struct value value = value_bytes(arena_copy(arena, buffer_text(&masker->scratch), size), size);
    buffer_clear(&masker->scratch, KEEP_SCRATCH_BYTES);
    return value;
}

static struct value hash(struct masker *masker, struct span text, struct arena *arena)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    size_t size = 0;
    /* Given no key, EVP_MAC_init starts again with the last. */
    require(masker->hmac && EVP_MAC_init(masker->hmac, NULL, 0, NULL) &&
            EVP_MAC_update(masker->hmac, text.bytes, text.size) &&
            EVP_MAC_final(masker->hmac, digest, &size, sizeof digest));
    masker->scratch.size = 0;
    buffer_add_hex(&masker->scratch, digest, size);
    return keep(masker, arena);
}

/* Where the character before `end` starts. */
static size_t step_back(struct span text, size_t end)
{
    do
        end--;
    while (end > 0 && (text.bytes[end] & 0xc0U) == 0x80);
    return end;
}

/* The size of the white space character at `at`, or 0. */
static size_t space_at(struct span text, size_t at)
{
    ucs4_t code = 0;
    int size = u8_mbtouc(&code, text.bytes + at, text.size - at);
    return uc_is_property_white_space(code) ? (size_t)size : 0;
}

static struct value trim(struct span text)
{
    while (text.size && space_at(text, step_back(text, text.size)))
        text.size = step_back(text, text.size);
    while (text.size && space_at(text, 0)) {
        size_t size = space_at(text, 0);
        text = (struct span){text.bytes + size, text.size - size};
    }
    return value_bytes(text.bytes, text.size);
}

/* A character at a time, as MySQL's LOWER does, so the length stays. */
static struct value lower(struct masker *masker, struct span text, struct arena *arena)
{
    masker->scratch.size = 0;
    for (size_t at = 0; at < text.size;) {
        ucs4_t code = 0;
        uint8_t small[MAX_CHARACTER_BYTES];
        at += (size_t)u8_mbtouc(&code, text.bytes + at, text.size - at);
        int size = u8_uctomb(small, uc_tolower(code), sizeof small);
        buffer_add(&masker->scratch, small, (size_t)size);
    }
    return keep(masker, arena);
}

static struct value last4(struct span text, struct arena *arena)
{
    size_t start = text.size;
    for (int i = 0; i < LAST_CHARACTERS && start > 0; i++)
        start = step_back(text, start);
    size_t stars = strlen(STARS);
    if (start == 0)
        return value_bytes(STARS, stars);
    uint8_t *out = arena_alloc(arena, stars + text.size - start);
    memset(out, '*', stars);
    memcpy(out + stars, text.bytes + start, text.size - start);
    return value_bytes(out, stars + text.size - start);
}

static struct value apply(struct masker *masker, enum step step, enum type type,
                          const struct value *value, struct arena *arena)
{
    if (step == STEP_NULL)
        return (struct value){.kind = VALUE_NULL};
    if (step == STEP_REDACT)
        return value_bytes(REDACTED, strlen(REDACTED));
    struct span text = mask_text(type, value, &masker->scratch);
    switch (step) {
    case STEP_TRIM:
        return trim(text);
    case STEP_LOWER:
        return lower(masker, text, arena);
    case STEP_HASH:
        return hash(masker, text, arena);
    default:
        return last4(text, arena);
    }
}

struct value mask_apply(struct masker *masker, const struct column_steps *steps,
                        const struct column *column, struct value value, struct arena *arena)
{
    /* As in PostgreSQL's cast to text, the padding of a character(n) is no part of its value. */
    if (value.kind == VALUE_BYTES && native_text_of(column) == NATIVE_TEXT_PADDED)
        while (value.size && value.bytes[value.size - 1] == ' ')
            value.size--;
    for (size_t i = 0;
         i < steps->step_count && value.kind != VALUE_NULL && value.kind != VALUE_ABSENT; i++)
        value = apply(masker, steps->steps[i], i ? TYPE_TEXT : column->type, &value, arena);
    return value;
}

const char *mask_treatment(const struct column_steps *steps, struct span key, struct arena *arena)
{
    const char *text = "";
    for (size_t i = 0; i < steps->step_count; i++) {
        text = arena_printf(arena, "%s%s%s", text, i ? "," : "", step_names[steps->steps[i]]);
        if (steps->steps[i] != STEP_HASH || !key.size)
            continue;
        struct masker *masker = masker_new(key);
        struct value digits = hash(masker, text_span(KEY_LABEL), arena);
        text = arena_printf(arena, "%s:%.*s", text, KEY_FINGERPRINT_DIGITS,
                            (const char *)digits.bytes);
        masker_free(masker);
    }
    return text;
}
