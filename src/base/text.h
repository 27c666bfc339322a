/* Comparing and scanning text that ends with a NUL. */
#pragma once

#include <ctype.h>

#include "base/buffer.h"

static inline struct span text_span(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

/* Either may be NULL. */
static inline bool text_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* False if it is empty. */
static inline bool text_is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

/* Moves *text past `word`, if it starts with that. */
static inline bool text_take(const char **text, const char *word)
{
    if (!text_starts_with(*text, word))
        return false;
    *text += strlen(word);
    return true;
}

/* The same for any one of these characters. */
static inline bool text_take_one(const char **text, const char *characters)
{
    bool found = **text && strchr(characters, **text);
    *text += found;
    return found;
}

/* Moves *text past at most `most` digits. False if there are fewer than `least`. */
static inline bool text_take_digits(const char **text, size_t least, size_t most, unsigned *out)
{
    size_t count = 0;
    for (*out = 0; count < most && isdigit((unsigned char)**text); count++, ++*text)
        *out = *out * 10 + (unsigned)(**text - '0');
    return count >= least;
}
