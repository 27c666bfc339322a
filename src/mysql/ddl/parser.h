/* What the files that read an ALTER share. The server has accepted the statement, so they check
 * only what they need. A false return means a copy, and the first reason given is kept. */
#pragma once

#include "model/schema.h"
#include "mysql/ddl/lexer.h"

struct parser {
    struct lexer lexer;
    const struct dialect *dialect;
    struct arena *arena;
    const char *reason;
};

/* Both return false. The second quotes the next word. */
bool parser_refuse(struct parser *p, const char *format, ...) PRINTF_LIKE(2, 3);
bool parser_stuck(struct parser *p);

static inline bool parser_take(struct parser *p, const char *words)
{
    return lexer_take(&p->lexer, words);
}

static inline bool parser_take_any(struct parser *p, const char *const *choices)
{
    return lexer_take_any(&p->lexer, choices);
}

static inline bool parser_take_symbol(struct parser *p, char symbol)
{
    return lexer_take_symbol(&p->lexer, symbol);
}

/* These take nothing. */
bool parser_sees_any(const struct parser *p, const char *const *choices);
bool parser_sees_symbol(const struct parser *p, char symbol);

/* Whether a comma, a closing parenthesis or the end is next. */
bool parser_sees_boundary(const struct parser *p);

/* A name; a column's may follow its table's and a dot. */
bool parser_name(struct parser *p, const char **out);

/* A name or a string, in lower case: a charset's, a collation's or an engine's. */
bool parser_setting(struct parser *p, const char **out);
bool parser_count(struct parser *p, uint64_t *out);

/* Passes one token, or all that is in the parentheses that are next. */
bool parser_skip(struct parser *p);

/* Passes an optional "=" and the token after it. */
bool parser_skip_value(struct parser *p);

/* False, with the reason, if a list has more than `most` of `what`. */
bool parser_within(struct parser *p, size_t count, size_t most, const char *what);

/* Room for one more item at the end of an array in the arena, which may move. */
#define PARSER_APPEND(p, items, count) \
    ((items) = parser_grow((p), (items), (count), sizeof *(items)), &(items)[(count)++])
void *parser_grow(struct parser *p, void *items, size_t count, size_t size);
