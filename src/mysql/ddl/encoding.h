/* CHARACTER SET and COLLATE clauses, resolved to the names that the catalog shows. */
#pragma once

#include "mysql/ddl/parser.h"

/* As written; NULL for what was not. */
struct encoding {
    const char *charset;
    const char *collation;
    bool binary_collation; /* the BINARY attribute */
};

/* The words CHARACTER SET, however they are spelled. */
bool encoding_take_keyword(struct parser *p);

static inline bool encoding_is_given(const struct encoding *encoding)
{
    return encoding->charset || encoding->collation || encoding->binary_collation;
}

/* Fills both names, from the table's collation if neither is given. They may be "binary". */
bool encoding_resolve(struct parser *p, const char *table_collation, struct encoding *encoding);

/* The most bytes in a character; 1 for NULL, and 0 for a name that is no charset's. */
unsigned encoding_max_bytes(const char *charset);

/* Whether it is utf8mb3 or utf8mb4, and whether it holds ASCII as ASCII does. False for NULL. */
bool encoding_is_utf8(const char *charset);
bool encoding_extends_ascii(const char *charset);

/* Whether the UTF-8 is valid, and the charset certainly has all its characters. */
bool encoding_holds(const char *charset, struct span text);

bool encoding_is_ascii(struct span text);
size_t encoding_count_characters(struct span text);
