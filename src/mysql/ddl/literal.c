#include "mysql/ddl/literal.h"

#include <ctype.h>

#include "base/text.h"
#include "model/names.h"
#include "mysql/ddl/encoding.h"

static struct span keep(struct parser *p, struct buffer *text)
{
    struct span kept = {arena_copy(p->arena, buffer_text(text), text->size), text->size};
    buffer_free(text);
    return kept;
}

static void add_escaped(struct buffer *out, uint8_t letter)
{
    static const char letters[] = "0bnrtZ";
    static const char meanings[] = "\0\b\n\r\t\x1a";
    const char *found = letter ? strchr(letters, letter) : NULL;
    if (letter == '%' || letter == '_')
        buffer_add_byte(out, '\\');
    buffer_add_byte(out, found ? (uint8_t)meanings[found - letters] : letter);
}

/* Adjacent strings are one. */
static void take_strings(struct parser *p, struct literal *out)
{
    bool escapes = !(p->dialect->sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES);
    struct buffer text = {0};
    for (; p->lexer.token.kind == TOKEN_STRING; lexer_advance(&p->lexer)) {
        const uint8_t *bytes = p->lexer.token.text.bytes;
        for (size_t at = 1; at < p->lexer.token.text.size - 1; at++) {
            if (bytes[at] == '\\' && escapes)
                add_escaped(&text, bytes[++at]);
            else
                buffer_add_byte(&text, bytes[at += bytes[at] == bytes[0]]);
        }
    }
    out->kind = LITERAL_STRING;
    out->text = keep(p, &text);
}

static struct span bytes_of_digits(struct parser *p, struct span digits, unsigned digit_bits)
{
    size_t size = (digits.size * digit_bits + 7) / 8;
    uint8_t *bytes = arena_new(p->arena, size + 1, 1);
    for (size_t i = 0; i < digits.size; i++) {
        int digit = tolower(digits.bytes[digits.size - 1 - i]);
        unsigned value = (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
        bytes[size - 1 - i * digit_bits / 8] |= (uint8_t)(value << (i * digit_bits % 8));
    }
    return (struct span){bytes, size};
}

/* Takes the letter of x'1f', b'1' or N'a'. */
static bool take_prefix(struct parser *p, const char *letter)
{
    const struct cursor *rest = &p->lexer.rest;
    return rest->left && rest->next[0] == '\'' && parser_take(p, letter) &&
           p->lexer.token.kind == TOKEN_STRING;
}

static bool take_bits(struct parser *p, struct literal *out)
{
    struct span text = p->lexer.token.text;
    out->quoted_hex = take_prefix(p, "X");
    if (out->quoted_hex || take_prefix(p, "B")) {
        text = (struct span){p->lexer.token.text.bytes + 1, p->lexer.token.text.size - 2};
        out->text = bytes_of_digits(p, text, out->quoted_hex ? 4 : 1);
    } else if (p->lexer.token.kind == TOKEN_NUMBER && text.size > 2 &&
               (text.bytes[1] == 'x' || text.bytes[1] == 'b')) {
        struct span digits = {text.bytes + 2, text.size - 2};
        out->text = bytes_of_digits(p, digits, text.bytes[1] == 'x' ? 4 : 1);
    } else {
        return false;
    }
    out->kind = LITERAL_BITS;
    lexer_advance(&p->lexer);
    return true;
}

static bool take_number(struct parser *p, struct literal *out)
{
    bool negative = parser_take_symbol(p, '-');
    if (!negative)
        parser_take_symbol(p, '+');
    struct buffer text = {0};
    if (parser_take(p, "TRUE")) {
        buffer_add_text(&text, negative ? "-1" : "1");
    } else if (parser_take(p, "FALSE")) {
        buffer_add_text(&text, "0");
    } else if (p->lexer.token.kind == TOKEN_NUMBER) {
        buffer_add_text(&text, negative ? "-" : "");
        buffer_add(&text, p->lexer.token.text.bytes, p->lexer.token.text.size);
        lexer_advance(&p->lexer);
    } else {
        return false;
    }
    out->kind = LITERAL_NUMBER;
    out->text = keep(p, &text);
    return true;
}

static const char *take_introducer(struct parser *p)
{
    struct token token = p->lexer.token;
    if (take_prefix(p, "N"))
        return "utf8mb3";
    if (token.kind != TOKEN_WORD || token.text.bytes[0] != '_')
        return NULL;
    const char *name = arena_copy(p->arena, token.text.bytes + 1, token.text.size - 1);
    name = names_fold(p->arena, name);
    if (!encoding_max_bytes(name))
        return NULL;
    lexer_advance(&p->lexer);
    return strcmp(name, "utf8") == 0 ? "utf8mb3" : name;
}

/* JSON_OBJECT() and JSON_ARRAY(), the usual defaults of a JSON column. */
static bool take_empty_json(struct parser *p, struct literal *out)
{
    const char *text = parser_take(p, "JSON_OBJECT")  ? "{}"
                       : parser_take(p, "JSON_ARRAY") ? "[]"
                                                      : NULL;
    if (!text)
        return false;
    out->text = text_span(text);
    out->kind = parser_take_symbol(p, '(') && parser_take_symbol(p, ')') ? LITERAL_STRING
                                                                         : LITERAL_COMPUTED;
    return true;
}

static bool take_constant(struct parser *p, struct literal *out)
{
    if (parser_take(p, "NULL")) {
        out->kind = LITERAL_NULL;
        return true;
    }
    if (take_empty_json(p, out))
        return out->kind == LITERAL_STRING;
    out->introducer = take_introducer(p);
    if (take_bits(p, out))
        return true;
    if (p->lexer.token.kind != TOKEN_STRING)
        return !out->introducer && take_number(p, out);
    take_strings(p, out);
    return true;
}

/* Such as NOW(3), or all that is in parentheses. */
static bool skip_expression(struct parser *p)
{
    bool is_word = p->lexer.token.kind == TOKEN_WORD;
    return parser_skip(p) && (!is_word || !parser_sees_symbol(p, '(') || parser_skip(p));
}

bool literal_parse(struct parser *p, struct literal *out)
{
    struct lexer start = p->lexer;
    size_t depth = 0;
    while (parser_take_symbol(p, '('))
        depth++;
    *out = (struct literal){.parenthesised = depth > 0};
    out->temporal = parser_take_any(p, ANY_OF("DATE", "TIME", "TIMESTAMP"));
    bool constant =
        (!out->temporal || p->lexer.token.kind == TOKEN_STRING) && take_constant(p, out);
    while (constant && depth && parser_take_symbol(p, ')'))
        depth--;
    if (constant && !depth)
        return true;
    p->lexer = start;
    *out = (struct literal){.kind = LITERAL_COMPUTED};
    return skip_expression(p);
}

/* Whether the server prints the number as it is written. */
static bool is_printed_form(struct span number)
{
    const char *text = (const char *)number.bytes;
    const char *digits = text + (*text == '-');
    size_t whole = strspn(digits, "0123456789");
    size_t fraction = digits[whole] == '.' ? strspn(digits + whole + 1, "0123456789") : 0;
    return whole > 0 && (whole == 1 || *digits != '0') &&
           !digits[whole + (fraction ? fraction + 1 : 0)] && whole + fraction <= 30 &&
           (*text != '-' || strpbrk(digits, "123456789"));
}

/* The statement was converted to UTF-8 for us, while the server converts a plain string from the
 * client's charset to the connection's, and then to the column's. */
static bool string_survives(const struct dialect *dialect, struct span text, const char *charset)
{
    const char *client = dialect->client_charset;
    const char *connection = dialect->connection_charset;
    if (!client || !connection)
        return false;
    bool unconverted = strcmp(client, connection) == 0;
    if (!unconverted && !encoding_holds(connection, text))
        return false;
    if (encoding_is_ascii(text))
        return encoding_extends_ascii(client) && encoding_extends_ascii(connection) &&
               (!charset || encoding_holds(charset, text)) &&
               (charset || !memchr(text.bytes, '\\', text.size) || encoding_holds(client, text));
    if (encoding_is_utf8(client) && !encoding_holds(client, text))
        return false;
    if (!charset)
        return encoding_is_utf8(client) && encoding_is_utf8(connection);
    return strcmp(client, "binary") != 0 &&
           (encoding_holds(charset, text) || (unconverted && strcmp(client, charset) == 0));
}

/* Bytes that are given as they are, in the charset `given`, or in the column's if that is NULL. */
static bool bytes_survive(struct span bytes, const char *given, const char *charset)
{
    if (!charset)
        return !given || encoding_extends_ascii(given);
    if (!given || strcmp(given, "binary") == 0)
        given = charset;
    return encoding_extends_ascii(given) && (encoding_is_utf8(given) || encoding_is_ascii(bytes)) &&
           encoding_holds(given, bytes) && encoding_holds(charset, bytes);
}

bool literal_text(const struct dialect *dialect, const struct literal *literal, const char *charset,
                  struct span *out)
{
    struct span text = *out = literal->text;
    if (literal->temporal)
        return false;
    if (literal->kind == LITERAL_NUMBER)
        return is_printed_form(text);
    /* The server prints an expression and reads it again, which does not always keep these. */
    if (literal->parenthesised &&
        (!encoding_is_ascii(text) || strlen((const char *)text.bytes) != text.size ||
         strchr((const char *)text.bytes, '\\')))
        return false;
    if (literal->kind == LITERAL_BITS)
        return bytes_survive(text, literal->introducer, charset);
    if (literal->kind != LITERAL_STRING)
        return false;
    if (!literal->introducer)
        return string_survives(dialect, text, charset);
    return (encoding_is_utf8(dialect->client_charset) || encoding_is_ascii(text)) &&
           bytes_survive(text, literal->introducer, charset);
}

struct span literal_trim(struct span text)
{
    while (text.size && text.bytes[text.size - 1] == ' ')
        text.size--;
    return text;
}
