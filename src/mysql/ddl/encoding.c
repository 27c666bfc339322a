#include "mysql/ddl/encoding.h"

enum {
    UTF8MB3_IS_SPELLED_SINCE = 80030,
    MARIADB_UTF8MB3_IS_SPELLED_SINCE = 100600,
    MARIADB_DEFAULTS_ARE_SETTINGS_SINCE = 110200,
    UTF8MB4_0900_AI_CI = 255,
    UTF8MB4_GENERAL_CI = 45,
};

static const struct facts {
    const char *name;
    const char *usual; /* the middle of its default collation's name */
    uint8_t max_bytes;
} charsets[] = {
    /* clang-format off */
    {"armscii8", "general", 1}, {"ascii", "general", 1},   {"big5", "chinese", 2},
    {"binary", "", 1},          {"cp1250", "general", 1},  {"cp1251", "general", 1},
    {"cp1256", "general", 1},   {"cp1257", "general", 1},  {"cp850", "general", 1},
    {"cp852", "general", 1},    {"cp866", "general", 1},   {"cp932", "japanese", 2},
    {"dec8", "swedish", 1},     {"eucjpms", "japanese", 3}, {"euckr", "korean", 2},
    {"gb18030", "chinese", 4},  {"gb2312", "chinese", 2},  {"gbk", "chinese", 2},
    {"geostd8", "general", 1},  {"greek", "general", 1},   {"hebrew", "general", 1},
    {"hp8", "english", 1},      {"keybcs2", "general", 1}, {"koi8r", "general", 1},
    {"koi8u", "general", 1},    {"latin1", "swedish", 1},  {"latin2", "general", 1},
    {"latin5", "turkish", 1},   {"latin7", "general", 1},  {"macce", "general", 1},
    {"macroman", "general", 1}, {"sjis", "japanese", 2},   {"swe7", "swedish", 1},
    {"tis620", "thai", 1},      {"ucs2", "general", 2},    {"ujis", "japanese", 3},
    {"utf16", "general", 4},    {"utf16le", "general", 4}, {"utf32", "general", 4},
    {"utf8mb3", "general", 3},  {"utf8mb4", "general", 4},
    /* clang-format on */
};

/* Of a charset's name, or a collation's. */
static const struct facts *find(const char *name)
{
    size_t size = strcspn(name, "_");
    if (size == strlen("utf8") && strncmp(name, "utf8", size) == 0)
        size = strlen(name = "utf8mb3");
    for (size_t i = 0; i < COUNT_OF(charsets); i++)
        if (strncmp(charsets[i].name, name, size) == 0 && !charsets[i].name[size])
            return &charsets[i];
    return NULL;
}

static bool is(const char *charset, const char *name)
{
    return charset && strcmp(charset, name) == 0;
}

bool encoding_take_keyword(struct parser *p)
{
    return parser_take_any(p, ANY_OF("CHARACTER SET", "CHAR SET", "CHARSET"));
}

/* What follows the charset's name in its default collation's, or NULL if that is not known. */
static const char *default_ending(struct parser *p, const struct facts *charset)
{
    const struct dialect *dialect = p->dialect;
    if (dialect->mariadb && dialect->server_version >= MARIADB_DEFAULTS_ARE_SETTINGS_SINCE)
        return NULL;
    if (is(charset->name, "utf8mb4") && !dialect->mariadb && dialect->server_version >= 80000 &&
        dialect->utf8mb4_collation != UTF8MB4_GENERAL_CI)
        return dialect->utf8mb4_collation == UTF8MB4_0900_AI_CI ? "_0900_ai_ci" : NULL;
    return arena_printf(p->arena, "_%s_ci", charset->usual);
}

bool encoding_resolve(struct parser *p, const char *table_collation, struct encoding *encoding)
{
    const char *collation = encoding->collation;
    if (!collation && !encoding->charset)
        collation = table_collation;
    const char *name = collation ? collation : encoding->charset;
    const struct facts *charset = name ? find(name) : NULL;
    if (!charset)
        return parser_refuse(p, "the charset of \"%s\" is not known", name ? name : "DEFAULT");
    encoding->charset = encoding->collation = charset->name;
    if (is(charset->name, "binary"))
        return true;

    const char *ending = collation ? strchr(collation, '_') : default_ending(p, charset);
    if (encoding->binary_collation)
        ending = "_bin";
    if (!ending)
        return parser_refuse(p, "the default collation of %s is not known", charset->name);
    unsigned since =
        p->dialect->mariadb ? MARIADB_UTF8MB3_IS_SPELLED_SINCE : UTF8MB3_IS_SPELLED_SINCE;
    bool short_name = is(charset->name, "utf8mb3") && p->dialect->server_version < since;
    encoding->collation =
        arena_printf(p->arena, "%s%s", short_name ? "utf8" : charset->name, ending);
    return true;
}

unsigned encoding_max_bytes(const char *charset)
{
    const struct facts *found = find(charset ? charset : "binary");
    return found && !(charset && strchr(charset, '_')) ? found->max_bytes : 0;
}

bool encoding_is_utf8(const char *charset)
{
    return is(charset, "utf8mb4") || is(charset, "utf8mb3");
}

static bool is_wide(const char *charset)
{
    return is(charset, "utf16") || is(charset, "utf16le") || is(charset, "utf32");
}

bool encoding_extends_ascii(const char *charset)
{
    return charset && !is_wide(charset) && !is(charset, "ucs2") && !is(charset, "swe7");
}

static bool take_character(struct cursor *in, uint32_t *code)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint8_t byte = 0;
    if (!cursor_byte(in, &byte) || (byte & 0xc0) == 0x80 || byte > 0xf4)
        return false;
    unsigned more = (unsigned)(byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
    *code = more ? byte & 0x3fU >> more : byte;
    for (unsigned i = 0; i < more; i++) {
        if (!cursor_byte(in, &byte) || (byte & 0xc0) != 0x80)
            return false;
        *code = *code << 6 | (byte & 0x3fU);
    }
    return *code >= least[more] && *code <= 0x10ffff && (*code < 0xd800 || *code > 0xdfff);
}

static bool has_character(const char *charset, uint32_t code)
{
    const uint32_t euro = 0x20ac;
    if (is(charset, "utf8mb4") || is_wide(charset))
        return true;
    if (is(charset, "utf8mb3") || is(charset, "ucs2"))
        return code <= 0xffff;
    if (is(charset, "latin1") && ((code >= 0xa0 && code <= 0xff) || code == euro))
        return true;
    /* Shift JIS has two backslashes, and some charsets put a letter on DEL. */
    return encoding_extends_ascii(charset) && code < 0x7f &&
           (code != '\\' || encoding_max_bytes(charset) == 1);
}

bool encoding_holds(const char *charset, struct span text)
{
    uint32_t code = 0;
    for (struct cursor in = {text.bytes, text.size}; in.left;)
        if (!take_character(&in, &code) || !has_character(charset, code))
            return false;
    return true;
}

bool encoding_is_ascii(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] >= 0x80)
            return false;
    return true;
}

size_t encoding_count_characters(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.bytes[i] & 0xc0) != 0x80;
    return count;
}
