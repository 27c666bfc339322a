#include "model/native.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/text.h"

enum {
    LENGTH_WORD = 4,
};

/* Left out, and so carried as text: types that name a server's own objects (regclass, aclitem) and
 * those that only the catalog uses. Those with a type of their own in the model are here for their
 * arrays. */
static const struct native NATIVES[] = {
    {"boolean", "", 16, NATIVE_PLAIN, false, NULL},
    {"bytea", "", 17, NATIVE_PLAIN, false, NULL},
    {"\"char\"", "", 18, NATIVE_PLAIN, false, NULL},
    {"name", "", 19, NATIVE_PLAIN, false, NULL},
    {"bigint", "", 20, NATIVE_PLAIN, false, NULL},
    {"smallint", "", 21, NATIVE_PLAIN, false, NULL},
    {"integer", "", 23, NATIVE_PLAIN, false, NULL},
    {"text", "", 25, NATIVE_PLAIN, false, NULL},
    {"oid", "", 26, NATIVE_PLAIN, false, NULL},
    {"tid", "", 27, NATIVE_PLAIN, false, NULL},
    {"xid", "", 28, NATIVE_PLAIN, false, NULL},
    {"cid", "", 29, NATIVE_PLAIN, false, NULL},
    {"json", "", 114, NATIVE_PLAIN, false, "text"},
    {"xml", "", 142, NATIVE_PLAIN, false, "text"},
    {"point", "", 600, NATIVE_PLAIN, false, "point_send"},
    {"lseg", "", 601, NATIVE_PLAIN, false, "lseg_send"},
    {"path", "", 602, NATIVE_PLAIN, false, "path_send"},
    {"box", "", 603, NATIVE_PLAIN, false, "box_send"},
    {"polygon", "", 604, NATIVE_PLAIN, false, "poly_send"},
    {"line", "", 628, NATIVE_PLAIN, false, "line_send"},
    {"cidr", "", 650, NATIVE_PLAIN, false, NULL},
    {"real", "", 700, NATIVE_PLAIN, true, NULL},
    {"double precision", "", 701, NATIVE_PLAIN, true, NULL},
    {"circle", "", 718, NATIVE_PLAIN, false, "circle_send"},
    {"macaddr8", "", 774, NATIVE_PLAIN, false, NULL},
    {"money", "", 790, NATIVE_PLAIN, false, "cash_send"},
    {"macaddr", "", 829, NATIVE_PLAIN, false, NULL},
    {"inet", "", 869, NATIVE_PLAIN, false, NULL},
    {"character", "", 1042, NATIVE_LENGTH, false, NULL},
    {"bpchar", "", 1042, NATIVE_PLAIN, true, NULL},
    {"character varying", "", 1043, NATIVE_LENGTH, false, NULL},
    {"date", "", 1082, NATIVE_PLAIN, false, NULL},
    {"time", " without time zone", 1083, NATIVE_NUMBER, false, NULL},
    {"timestamp", " without time zone", 1114, NATIVE_NUMBER, false, NULL},
    {"timestamp", " with time zone", 1184, NATIVE_NUMBER, false, NULL},
    {"interval", "", 1186, NATIVE_PLAIN, true, NULL},
    {"time", " with time zone", 1266, NATIVE_NUMBER, false, NULL},
    {"bit", "", 1560, NATIVE_NUMBER, false, "text"},
    {"bit varying", "", 1562, NATIVE_NUMBER, false, "text"},
    {"numeric", "", 1700, NATIVE_DIGITS, true, NULL},
    {"uuid", "", 2950, NATIVE_PLAIN, false, NULL},
    {"txid_snapshot", "", 2970, NATIVE_PLAIN, false, "text"},
    {"pg_lsn", "", 3220, NATIVE_PLAIN, false, NULL},
    {"tsvector", "", 3614, NATIVE_PLAIN, false, "text"},
    {"tsquery", "", 3615, NATIVE_PLAIN, false, "text"},
    {"jsonb", "", 3802, NATIVE_PLAIN, true, NULL},
    {"int4range", "", 3904, NATIVE_PLAIN, false, NULL},
    {"numrange", "", 3906, NATIVE_PLAIN, true, NULL},
    {"tsrange", "", 3908, NATIVE_PLAIN, false, NULL},
    {"tstzrange", "", 3910, NATIVE_PLAIN, false, NULL},
    {"daterange", "", 3912, NATIVE_PLAIN, false, NULL},
    {"int8range", "", 3926, NATIVE_PLAIN, false, NULL},
    {"jsonpath", "", 4072, NATIVE_PLAIN, false, "text"},
    {"int4multirange", "", 4451, NATIVE_PLAIN, false, NULL},
    {"nummultirange", "", 4532, NATIVE_PLAIN, true, NULL},
    {"tsmultirange", "", 4533, NATIVE_PLAIN, false, NULL},
    {"tstzmultirange", "", 4534, NATIVE_PLAIN, false, NULL},
    {"datemultirange", "", 4535, NATIVE_PLAIN, false, NULL},
    {"int8multirange", "", 4536, NATIVE_PLAIN, false, NULL},
    {"pg_snapshot", "", 5038, NATIVE_PLAIN, false, "text"},
    {"xid8", "", 5069, NATIVE_PLAIN, false, NULL},
};

static const struct {
    uint32_t oid;
    enum type type;
} OWN_TYPES[] = {
    {16, TYPE_BOOLEAN},   {17, TYPE_BYTES},  {20, TYPE_INT64},      {21, TYPE_INT16},
    {23, TYPE_INT32},     {25, TYPE_TEXT},   {700, TYPE_FLOAT},     {701, TYPE_DOUBLE},
    {1043, TYPE_TEXT},    {1082, TYPE_DATE}, {1114, TYPE_DATETIME}, {1184, TYPE_TIMESTAMP},
    {1700, TYPE_DECIMAL}, {3802, TYPE_JSON},
};

enum type native_own_type(const struct native *native)
{
    for (size_t i = 0; i < COUNT_OF(OWN_TYPES); i++)
        if (OWN_TYPES[i].oid == native->oid)
            return OWN_TYPES[i].type;
    return TYPE_NATIVE;
}

const char *native_type_of(struct arena *arena, const struct column *column)
{
    static const char *const names[TYPE_COUNT] = {
        [TYPE_INT16] = "smallint",
        [TYPE_INT32] = "integer",
        [TYPE_INT64] = "bigint",
        [TYPE_UINT64] = "numeric(20,0)",
        [TYPE_DECIMAL] = "numeric",
        [TYPE_FLOAT] = "real",
        [TYPE_DOUBLE] = "double precision",
        [TYPE_TEXT] = "text",
        [TYPE_BYTES] = "bytea",
        [TYPE_DATE] = "date",
        [TYPE_DATETIME] = "timestamp without time zone",
        [TYPE_TIMESTAMP] = "timestamp with time zone",
        [TYPE_TIME] = "interval",
        [TYPE_JSON] = "jsonb",
        [TYPE_GEOMETRY] = "bytea",
        [TYPE_VECTOR] = "real[]",
        [TYPE_BOOLEAN] = "boolean",
    };
    if (column->type == TYPE_DECIMAL && column->precision)
        return arena_printf(arena, "numeric(%u,%u)", column->precision, column->scale);
    if (column->type == TYPE_BIT)
        return arena_printf(arena, "bit(%u)", column->precision);
    return column->type == TYPE_NATIVE ? column->native_type : names[column->type];
}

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

static bool take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    *text += digits;
    return digits > 0;
}

static bool spells(const struct native *native, const char *text)
{
    if (!text_take(&text, native->name))
        return false;
    if (native->modifier != NATIVE_PLAIN && text_take(&text, "(") &&
        !(take_number(&text) && (!text_take(&text, ",") || take_number(&text)) &&
          text_take(&text, ")")))
        return false;
    return text_take(&text, native->suffix) && (!*text || strcmp(text, "[]") == 0);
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
