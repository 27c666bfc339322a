#include "model/native.h"

#include <stdio.h>

#include "base/mem.h"

enum {
    LENGTH_WORD = 4,
};

/* Left out, and so carried as text: types that name a server's own objects (regclass, aclitem) and
 * those that only the catalog uses. Those with a type of their own in the model are here for their
 * arrays. */
static const struct native NATIVES[] = {
    {"boolean", "", 16, NATIVE_PLAIN, NATIVE_EXACT},
    {"bytea", "", 17, NATIVE_PLAIN, NATIVE_EXACT},
    {"\"char\"", "", 18, NATIVE_PLAIN, NATIVE_EXACT},
    {"name", "", 19, NATIVE_PLAIN, NATIVE_EXACT},
    {"bigint", "", 20, NATIVE_PLAIN, NATIVE_EXACT},
    {"smallint", "", 21, NATIVE_PLAIN, NATIVE_EXACT},
    {"integer", "", 23, NATIVE_PLAIN, NATIVE_EXACT},
    {"text", "", 25, NATIVE_PLAIN, NATIVE_EXACT},
    {"oid", "", 26, NATIVE_PLAIN, NATIVE_EXACT},
    {"tid", "", 27, NATIVE_PLAIN, NATIVE_EXACT},
    {"xid", "", 28, NATIVE_PLAIN, NATIVE_LOOSE},
    {"cid", "", 29, NATIVE_PLAIN, NATIVE_LOOSE},
    {"json", "", 114, NATIVE_PLAIN, NATIVE_TEXT_ONLY},
    {"xml", "", 142, NATIVE_PLAIN, NATIVE_TEXT_ONLY},
    {"point", "", 600, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"lseg", "", 601, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"path", "", 602, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"box", "", 603, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"polygon", "", 604, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"line", "", 628, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"cidr", "", 650, NATIVE_PLAIN, NATIVE_EXACT},
    {"real", "", 700, NATIVE_PLAIN, NATIVE_LOOSE},
    {"double precision", "", 701, NATIVE_PLAIN, NATIVE_LOOSE},
    {"circle", "", 718, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"macaddr8", "", 774, NATIVE_PLAIN, NATIVE_EXACT},
    {"money", "", 790, NATIVE_PLAIN, NATIVE_NO_HASH},
    {"macaddr", "", 829, NATIVE_PLAIN, NATIVE_EXACT},
    {"inet", "", 869, NATIVE_PLAIN, NATIVE_EXACT},
    {"character", "", 1042, NATIVE_LENGTH, NATIVE_EXACT},
    {"bpchar", "", 1042, NATIVE_PLAIN, NATIVE_LOOSE},
    {"character varying", "", 1043, NATIVE_LENGTH, NATIVE_EXACT},
    {"date", "", 1082, NATIVE_PLAIN, NATIVE_EXACT},
    {"time", " without time zone", 1083, NATIVE_NUMBER, NATIVE_EXACT},
    {"timestamp", " without time zone", 1114, NATIVE_NUMBER, NATIVE_EXACT},
    {"timestamp", " with time zone", 1184, NATIVE_NUMBER, NATIVE_EXACT},
    {"interval", "", 1186, NATIVE_PLAIN, NATIVE_LOOSE},
    {"time", " with time zone", 1266, NATIVE_NUMBER, NATIVE_EXACT},
    {"bit", "", 1560, NATIVE_NUMBER, NATIVE_NO_HASH},
    {"bit varying", "", 1562, NATIVE_NUMBER, NATIVE_NO_HASH},
    {"numeric", "", 1700, NATIVE_DIGITS, NATIVE_LOOSE},
    {"uuid", "", 2950, NATIVE_PLAIN, NATIVE_EXACT},
    {"txid_snapshot", "", 2970, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"pg_lsn", "", 3220, NATIVE_PLAIN, NATIVE_EXACT},
    {"tsvector", "", 3614, NATIVE_PLAIN, NATIVE_TEXT_ONLY},
    {"tsquery", "", 3615, NATIVE_PLAIN, NATIVE_TEXT_ONLY},
    {"jsonb", "", 3802, NATIVE_PLAIN, NATIVE_LOOSE},
    {"int4range", "", 3904, NATIVE_PLAIN, NATIVE_EXACT},
    {"numrange", "", 3906, NATIVE_PLAIN, NATIVE_LOOSE},
    {"tsrange", "", 3908, NATIVE_PLAIN, NATIVE_EXACT},
    {"tstzrange", "", 3910, NATIVE_PLAIN, NATIVE_EXACT},
    {"daterange", "", 3912, NATIVE_PLAIN, NATIVE_EXACT},
    {"int8range", "", 3926, NATIVE_PLAIN, NATIVE_EXACT},
    {"jsonpath", "", 4072, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"int4multirange", "", 4451, NATIVE_PLAIN, NATIVE_EXACT},
    {"nummultirange", "", 4532, NATIVE_PLAIN, NATIVE_LOOSE},
    {"tsmultirange", "", 4533, NATIVE_PLAIN, NATIVE_EXACT},
    {"tstzmultirange", "", 4534, NATIVE_PLAIN, NATIVE_EXACT},
    {"datemultirange", "", 4535, NATIVE_PLAIN, NATIVE_EXACT},
    {"int8multirange", "", 4536, NATIVE_PLAIN, NATIVE_EXACT},
    {"pg_snapshot", "", 5038, NATIVE_PLAIN, NATIVE_OPAQUE},
    {"xid8", "", 5069, NATIVE_PLAIN, NATIVE_EXACT},
};

const struct native *native_by_oid(uint32_t oid)
{
    for (size_t i = 0; i < COUNT_OF(NATIVES); i++)
        if (NATIVES[i].oid == oid)
            return &NATIVES[i];
    return NULL;
}

const char *native_name(struct arena *arena, const struct native *native, int32_t modifier,
                        bool is_array)
{
    const char *name = native->name;
    char numbers[32] = "";
    int32_t stored = modifier < LENGTH_WORD ? 0 : modifier - LENGTH_WORD;
    if (native->modifier == NATIVE_NUMBER && modifier >= 0)
        snprintf(numbers, sizeof numbers, "(%d)", modifier);
    else if (native->modifier == NATIVE_LENGTH && stored)
        snprintf(numbers, sizeof numbers, "(%d)", stored);
    else if (native->modifier == NATIVE_DIGITS && stored && (stored & 0xffff) <= stored >> 16)
        snprintf(numbers, sizeof numbers, "(%d,%d)", stored >> 16, stored & 0xffff);
    else if (strcmp(name, "character") == 0) /* which alone would mean a length of 1 */
        name = "bpchar";
    else if (strcmp(name, "bit") == 0)
        name = "bit varying";
    return arena_printf(arena, "%s%s%s%s", name, numbers, native->suffix, is_array ? "[]" : "");
}

static bool take(const char **text, const char *word)
{
    size_t size = strlen(word);
    if (strncmp(*text, word, size) != 0)
        return false;
    *text += size;
    return true;
}

static bool take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    *text += digits;
    return digits > 0;
}

static bool spells(const struct native *native, const char *text)
{
    if (!take(&text, native->name))
        return false;
    if (native->modifier != NATIVE_PLAIN && take(&text, "(") &&
        !(take_number(&text) && (!take(&text, ",") || take_number(&text)) && take(&text, ")")))
        return false;
    return take(&text, native->suffix) && (!*text || strcmp(text, "[]") == 0);
}

const struct native *native_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(NATIVES); i++)
        if (spells(&NATIVES[i], name))
            return &NATIVES[i];
    return NULL;
}

bool native_is_array(const char *name)
{
    return strchr(name, '[') != NULL;
}
