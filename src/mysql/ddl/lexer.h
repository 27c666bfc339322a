/* Splits SQL into tokens the way that the server did. Comments vanish, except that the contents of
 * the versioned ones that ran are read as SQL. A lexer owns nothing: copy it to look ahead. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

enum sql_mode {
    SQL_MODE_REAL_AS_FLOAT = 1 << 0,
    SQL_MODE_ANSI_QUOTES = 1 << 2,
    SQL_MODE_ORACLE = 1 << 9,
    SQL_MODE_MAXDB = 1 << 12,
    SQL_MODE_NO_AUTO_VALUE_ON_ZERO = 1 << 19,
    SQL_MODE_NO_BACKSLASH_ESCAPES = 1 << 20,
    SQL_MODE_STRICT_TRANS_TABLES = 1 << 21,
    SQL_MODE_STRICT_ALL_TABLES = 1 << 22,
};

/* Beyond an enum's range. The second is MariaDB's alone. */
#define SQL_MODE_PAD_CHAR_TO_FULL_LENGTH (UINT64_C(1) << 31)
#define SQL_MODE_EMPTY_STRING_IS_NULL (UINT64_C(1) << 32)

enum dialect_setting {
    SETTING_UNKNOWN,
    SETTING_OFF,
    SETTING_ON,
};

/* The session in which a statement ran. */
struct dialect {
    const char *db; /* the default database; may be empty */
    uint64_t sql_mode;
    unsigned server_version; /* 80402 for 8.4.2; decides which versioned comments ran */
    bool mariadb;

    /* Only an ALTER needs these. NULL and 0 stand for what is not known. */
    bool fold_case; /* lower_case_table_names */
    const char *client_charset;
    const char *connection_charset;
    unsigned utf8mb4_collation;               /* the id of default_collation_for_utf8mb4 */
    enum dialect_setting explicit_timestamps; /* explicit_defaults_for_timestamp */
    const char *time_zone;
    bool system_zone_is_utc;
};

/* The session's time zone, with UTC under any name spelled as an offset; empty if not known. */
static inline const char *dialect_zone(const struct dialect *dialect)
{
    const char *zone = dialect->time_zone ? dialect->time_zone : "";
    bool is_utc =
        strcmp(zone, "SYSTEM") == 0 ? dialect->system_zone_is_utc : strcmp(zone, "UTC") == 0;
    return is_utc ? "+00:00" : zone;
}

enum token_kind {
    TOKEN_END,
    TOKEN_BAD,    /* An unclosed quote or comment. The lexer stays on this, as on the end. */
    TOKEN_WORD,   /* A keyword or a bare name. Also the prefix of x'00' or _latin1'a'. */
    TOKEN_NAME,   /* Never a keyword: it is quoted, or joined to another name by a dot. */
    TOKEN_STRING, /* Its bytes may be in any charset. */
    TOKEN_NUMBER, /* Without its sign. 0x1f and 0b1 too. */
    TOKEN_SYMBOL, /* One character. */
};

struct token {
    enum token_kind kind;
    struct span text; /* as written, with any quotes */
};

struct lexer {
    struct token token; /* the next one to take */
    struct cursor rest;
    const struct dialect *dialect;
    bool in_versioned_comment;
};

/* Borrows the text, which is in UTF-8 outside its strings, and the dialect. */
void lexer_start(struct lexer *lexer, struct span text, const struct dialect *dialect);
void lexer_advance(struct lexer *lexer);

static inline bool lexer_has_more(const struct lexer *lexer)
{
    return lexer->token.kind != TOKEN_END && lexer->token.kind != TOKEN_BAD;
}

/* Each of these takes all that it asks for, or takes nothing and returns false or NULL. */

/* `words` are in upper case, with one space between them: "IF NOT EXISTS". */
bool lexer_take(struct lexer *lexer, const char *words);

/* The first that matches, of a list that ends in NULL. */
#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})
bool lexer_take_any(struct lexer *lexer, const char *const *choices);
bool lexer_take_symbol(struct lexer *lexer, char symbol);

/* A word or a name, without its quotes, in the arena. */
const char *lexer_take_name(struct lexer *lexer, struct arena *arena);
