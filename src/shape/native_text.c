#include "shape/native_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistr.h>

#include "base/mem.h"
#include "model/native.h"
#include "model/oid.h"

enum native_text native_text_of(const struct column *column)
{
    static const struct {
        uint32_t oid;
        enum native_text kind;
    } KINDS[] = {{OID_CHAR, NATIVE_TEXT_PLAIN},
                 {OID_NAME, NATIVE_TEXT_PLAIN},
                 {OID_BPCHAR, NATIVE_TEXT_PADDED},
                 {OID_TIME, NATIVE_TEXT_CLOCK},
                 {OID_UUID, NATIVE_TEXT_UUID}};
    const struct native *native = native_find(column->native_type);
    for (size_t i = 0; native && i < COUNT_OF(KINDS); i++)
        if (KINDS[i].oid == native->oid && !native_is_array(column->native_type))
            return KINDS[i].kind;
    return NATIVE_TEXT_OPAQUE;
}

bool native_text_is_words(const struct column *column)
{
    enum native_text kind = native_text_of(column);
    return column->type == TYPE_TEXT || kind == NATIVE_TEXT_PLAIN || kind == NATIVE_TEXT_PADDED;
}

static const char *spell_uuid(const char *text, struct arena *arena)
{
    char *uuid = arena_strdup(arena, "00000000-0000-0000-0000-000000000000");
    for (char *at = uuid; *at; at++) {
        if (*at == '-')
            text += *text == '-';
        else if (isxdigit((unsigned char)*text))
            *at = (char)tolower((unsigned char)*text++);
        else
            return NULL;
    }
    return *text ? NULL : uuid;
}

/* H:MM[:SS[.ffffff]] is written over the start of a day. */
static const char *spell_clock(const char *text, struct arena *arena)
{
    char *clock = arena_strdup(arena, "00:00:00.000000");
    char *at = clock + (strcspn(text, ":") == 1);
    for (; *text && (*at == '0' ? isdigit((unsigned char)*text) : *at == *text); at++)
        *at = *text++;
    ptrdiff_t given = at - clock;
    if (*text || (given != 5 && given != 8 && given < 10) || clock[3] > '5' || clock[6] > '5')
        return NULL;
    for (at = clock + strlen(clock) - 1; *at == '0'; at--)
        *at = 0;
    if (*at == '.')
        *at = 0;
    return strcmp(clock, "24:00:00") <= 0 ? clock : NULL;
}

static const char *spell_padded(const char *type, const char *text, struct arena *arena)
{
    const char *modifier = strchr(type, '(');
    if (!modifier)
        return text;
    size_t length = strtoul(modifier + 1, NULL, 10);
    size_t given = u8_mbsnlen((const uint8_t *)text, strlen(text));
    return given < length ? arena_printf(arena, "%s%*s", text, (int)(length - given), "") : text;
}

const char *native_text_spell(const struct column *column, const char *text, struct arena *arena)
{
    switch (native_text_of(column)) {
    case NATIVE_TEXT_UUID:
        return spell_uuid(text, arena);
    case NATIVE_TEXT_CLOCK:
        return spell_clock(text, arena);
    case NATIVE_TEXT_PADDED:
        return spell_padded(column->native_type, text, arena);
    default:
        return text;
    }
}
