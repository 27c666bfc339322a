/* What rules and `forget` know of the values of TYPE_NATIVE columns. Pure. */
#pragma once

#include "model/schema.h"

enum native_text {
    NATIVE_TEXT_OPAQUE, /* and any other type's */
    NATIVE_TEXT_PLAIN,  /* name, "char" */
    NATIVE_TEXT_PADDED, /* character(n), in which spaces at the end do not count */
    NATIVE_TEXT_UUID,
    NATIVE_TEXT_CLOCK, /* time without time zone */
};

/* But for the opaque kind, values are in the order of their texts' bytes. */
enum native_text native_text_of(const struct column *column);

/* Whether the column is TYPE_TEXT, or as good as. */
bool native_text_is_words(const struct column *column);

/* What a user has typed, as PostgreSQL prints it; NULL if it is no value of the column. An opaque
 * value is taken as it is. */
const char *native_text_spell(const struct column *column, const char *text, struct arena *arena);
