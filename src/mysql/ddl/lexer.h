/* Splits SQL into tokens the way that the server did. Comments vanish, except that the contents of
 * the versioned ones that ran are read as SQL. A lexer owns nothing: copy it to look ahead. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

enum sql_mode {
    SQL_MODE_ANSI_QUOTES = 1 << 2,
    SQL_MODE_NO_BACKSLASH_ESCAPES = 1 << 20,
};

/* The session in which a statement ran. */
struct dialect {
    const char *db; /* the default database; may be empty */
    uint64_t sql_mode;
    unsigned server_version; /* 80402 for 8.4.2; decides which versioned comments ran */
    bool mariadb;
};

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
bool lexer_take_any(struct lexer *lexer, const char *const *choices);
bool lexer_take_symbol(struct lexer *lexer, char symbol);

/* A word or a name, without its quotes, in the arena. */
const char *lexer_take_name(struct lexer *lexer, struct arena *arena);
