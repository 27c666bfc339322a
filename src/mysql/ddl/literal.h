/* The constants of a column's definition: its default and its labels. */
#pragma once

#include "mysql/ddl/parser.h"

enum literal_kind {
    LITERAL_NONE,
    LITERAL_COMPUTED, /* anything but a constant */
    LITERAL_NULL,
    LITERAL_NUMBER, /* text: as written, with its minus; TRUE is 1 */
    LITERAL_STRING, /* text: without quotes and escapes */
    LITERAL_BITS,   /* text: the bytes of 0x1f, x'1f', 0b1 or b'1' */
};

struct literal {
    enum literal_kind kind;
    struct span text;       /* a NUL follows */
    const char *introducer; /* the charset of _latin1'a' or N'a', or NULL */
    bool parenthesised;
    bool temporal;   /* DATE '2020-01-01' */
    bool quoted_hex; /* x'1f', which MariaDB never takes for a number */
};

bool literal_parse(struct parser *p, struct literal *out);

/* What a column of the charset makes of it, in UTF-8; or the bytes, if the charset is NULL.
 * False, with no reason given, if that is not certain. */
bool literal_text(const struct dialect *dialect, const struct literal *literal, const char *charset,
                  struct span *out);

/* Without the spaces at its end. */
struct span literal_trim(struct span text);
