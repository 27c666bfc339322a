#include "mysql/ddl/lexer.h"

enum {
    VERSION_DIGITS = 5,
    /* MariaDB passes over the comments that are meant for these versions of MySQL. */
    FIRST_MYSQL_ONLY_VERSION = 50700,
    LAST_MYSQL_ONLY_VERSION = 99999,
};

/* -1 past the end. */
static int peek(const struct lexer *lexer, size_t at)
{
    return at < lexer->rest.left ? lexer->rest.next[at] : -1;
}

static bool text_is_at(const struct lexer *lexer, size_t at, const char *text)
{
    for (; *text; text++, at++)
        if (peek(lexer, at) != *text)
            return false;
    return true;
}

static bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_bit(int c)
{
    return c == '0' || c == '1';
}

static int to_upper(int c)
{
    return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static bool is_hex_digit(int c)
{
    return is_digit(c) || (to_upper(c) >= 'A' && to_upper(c) <= 'F');
}

static bool is_word_part(int c)
{
    return (to_upper(c) >= 'A' && to_upper(c) <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
           c >= 0x80;
}

static bool is_line_part(int c)
{
    return c != '\n' && c != -1;
}

static size_t end_of_run(const struct lexer *lexer, size_t at, bool (*belongs)(int))
{
    while (belongs(peek(lexer, at)))
        at++;
    return at;
}

/* The size of the block comment that is next; more than is left if it is not closed. */
static size_t comment_size(const struct lexer *lexer, int max_depth)
{
    size_t at = 0;
    int depth = 0;
    while (at < lexer->rest.left) {
        if (depth < max_depth && text_is_at(lexer, at, "/*")) {
            at += 2;
            depth++;
        } else if (text_is_at(lexer, at, "*/")) {
            at += 2;
            if (--depth == 0)
                return at;
        } else {
            at++;
        }
    }
    return SIZE_MAX;
}

/* Passes a block comment, or only the opening of a versioned one that ran. */
static bool skip_block_comment(struct lexer *lexer)
{
    const struct dialect *dialect = lexer->dialect;
    bool for_mariadb = dialect->mariadb && text_is_at(lexer, 2, "M!");
    if (!for_mariadb && peek(lexer, 2) != '!')
        return cursor_skip(&lexer->rest, comment_size(lexer, 1));

    size_t at = for_mariadb ? 4 : 3;
    size_t digits = end_of_run(lexer, at, is_digit) - at;
    if (digits < VERSION_DIGITS)
        digits = 0;
    if (digits > VERSION_DIGITS) {
        bool has_sixth = dialect->mariadb || (dialect->server_version >= 80034 &&
                                              is_space(peek(lexer, at + VERSION_DIGITS + 1)));
        digits = has_sixth ? VERSION_DIGITS + 1 : VERSION_DIGITS;
    }
    unsigned version = 0;
    for (; digits > 0; digits--)
        version = version * 10 + (unsigned)(peek(lexer, at++) - '0');
    if (version > dialect->server_version ||
        (dialect->mariadb && !for_mariadb && version >= FIRST_MYSQL_ONLY_VERSION &&
         version <= LAST_MYSQL_ONLY_VERSION))
        return cursor_skip(&lexer->rest, comment_size(lexer, 2));
    lexer->in_versioned_comment = true;
    return cursor_skip(&lexer->rest, at);
}

/* False if a comment is not closed. */
static bool skip_to_token(struct lexer *lexer)
{
    bool ok = true;
    while (ok) {
        int c = peek(lexer, 0);
        if (is_space(c)) {
            ok = cursor_skip(&lexer->rest, 1);
        } else if (c == '#' || (text_is_at(lexer, 0, "--") &&
                                (peek(lexer, 2) <= ' ' || peek(lexer, 2) == 0x7f))) {
            ok = cursor_skip(&lexer->rest, end_of_run(lexer, 0, is_line_part));
        } else if (text_is_at(lexer, 0, "/*")) {
            ok = skip_block_comment(lexer);
        } else if (lexer->in_versioned_comment && text_is_at(lexer, 0, "*/")) {
            lexer->in_versioned_comment = false;
            ok = cursor_skip(&lexer->rest, 2);
        } else {
            return c != -1 || !lexer->in_versioned_comment;
        }
    }
    return false;
}

/* More than is left if the quote is not closed. */
static size_t quoted_size(const struct lexer *lexer, bool backslash_escapes)
{
    int quote = peek(lexer, 0);
    for (size_t at = 1; at < lexer->rest.left; at++) {
        int c = peek(lexer, at);
        if (c == quote && peek(lexer, at + 1) != quote)
            return at + 1;
        if (c == quote || (c == '\\' && backslash_escapes))
            at++;
    }
    return SIZE_MAX;
}

/* 0 if what is next is not a number: 1st and 0xy are names. */
static size_t number_size(const struct lexer *lexer)
{
    if (text_is_at(lexer, 0, "0x") || text_is_at(lexer, 0, "0b")) {
        size_t end = end_of_run(lexer, 2, peek(lexer, 1) == 'x' ? is_hex_digit : is_bit);
        return end > 2 && !is_word_part(peek(lexer, end)) ? end : 0;
    }
    size_t end = end_of_run(lexer, 0, is_digit);
    bool has_point = peek(lexer, end) == '.' && (end > 0 || is_digit(peek(lexer, 1)));
    if (has_point)
        end = end_of_run(lexer, end + 1, is_digit);
    if (end > 0 && to_upper(peek(lexer, end)) == 'E') {
        size_t exponent =
            end + (peek(lexer, end + 1) == '+' || peek(lexer, end + 1) == '-' ? 2 : 1);
        if (is_digit(peek(lexer, exponent)))
            return end_of_run(lexer, exponent, is_digit);
    }
    return has_point || !is_word_part(peek(lexer, end)) ? end : 0;
}

/* Finds the next token's kind and size, while lexer->token is still the one before. */
static enum token_kind measure(const struct lexer *lexer, size_t *size)
{
    int c = peek(lexer, 0);
    uint64_t mode = lexer->dialect->sql_mode;
    if (c == '`' || (c == '"' && mode & SQL_MODE_ANSI_QUOTES)) {
        *size = quoted_size(lexer, false);
        return TOKEN_NAME;
    }
    if (c == '\'' || c == '"') {
        *size = quoted_size(lexer, !(mode & SQL_MODE_NO_BACKSLASH_ESCAPES));
        return TOKEN_STRING;
    }
    const struct token *last = &lexer->token;
    bool touches = last->text.size && last->text.bytes + last->text.size == lexer->rest.next;
    bool after_dot = touches && last->kind == TOKEN_SYMBOL && last->text.bytes[0] == '.';
    bool joins_names = touches && last->kind == TOKEN_NAME && c == '.';
    *size = after_dot || joins_names ? 0 : number_size(lexer);
    if (*size)
        return TOKEN_NUMBER;
    *size = end_of_run(lexer, 0, is_word_part);
    if (*size) {
        bool before_dot = peek(lexer, *size) == '.' && is_word_part(peek(lexer, *size + 1));
        return after_dot || before_dot ? TOKEN_NAME : TOKEN_WORD;
    }
    *size = c == -1 ? 0 : 1;
    return c == -1 ? TOKEN_END : TOKEN_SYMBOL;
}

void lexer_advance(struct lexer *lexer)
{
    if (lexer->token.kind == TOKEN_BAD)
        return;
    struct token token = {.kind = TOKEN_BAD};
    if (skip_to_token(lexer))
        token.kind = measure(lexer, &token.text.size);
    if (!cursor_take(&lexer->rest, token.text.size, &token.text.bytes))
        token = (struct token){.kind = TOKEN_BAD};
    lexer->token = token;
}

void lexer_start(struct lexer *lexer, struct span text, const struct dialect *dialect)
{
    *lexer = (struct lexer){.rest = {text.bytes, text.size}, .dialect = dialect};
    lexer_advance(lexer);
}

/* The length of the first of `words` if the token is that word, else 0. */
static size_t match_word(const struct token *token, const char *words)
{
    if (token->kind != TOKEN_WORD)
        return 0;
    size_t size = token->text.size;
    for (size_t i = 0; i < size; i++)
        if (to_upper(token->text.bytes[i]) != words[i])
            return 0;
    return words[size] == ' ' || words[size] == 0 ? size : 0;
}

bool lexer_take(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    while (*words) {
        size_t size = match_word(&ahead.token, words);
        if (!size)
            return false;
        words += words[size] ? size + 1 : size;
        lexer_advance(&ahead);
    }
    *lexer = ahead;
    return true;
}

bool lexer_take_any(struct lexer *lexer, const char *const *choices)
{
    for (; *choices; choices++)
        if (lexer_take(lexer, *choices))
            return true;
    return false;
}

bool lexer_take_symbol(struct lexer *lexer, char symbol)
{
    if (lexer->token.kind != TOKEN_SYMBOL || lexer->token.text.bytes[0] != (uint8_t)symbol)
        return false;
    lexer_advance(lexer);
    return true;
}

const char *lexer_take_name(struct lexer *lexer, struct arena *arena)
{
    struct span text = lexer->token.text;
    if ((lexer->token.kind != TOKEN_WORD && lexer->token.kind != TOKEN_NAME) ||
        memchr(text.bytes, 0, text.size))
        return NULL;
    char *name = arena_copy(arena, text.bytes, text.size);
    uint8_t quote = text.bytes[0];
    if (quote == '`' || quote == '"') {
        size_t size = 0;
        for (size_t at = 1; at < text.size - 1; at += text.bytes[at] == quote ? 2 : 1)
            name[size++] = (char)text.bytes[at];
        name[size] = 0;
    }
    lexer_advance(lexer);
    return name;
}
