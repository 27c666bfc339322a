/* A column's type, in all its spellings. */
#pragma once

#include "mysql/ddl/encoding.h"
#include "mysql/ddl/literal.h"

/* What cannot be settled before the whole statement is read, since it may set the table's charset.
 */
struct data_type {
    struct encoding encoding;
    struct literal *labels;
    size_t label_count;
    bool sized;  /* TEXT(n) or BLOB(n), with n in the column's length */
    bool serial; /* SERIAL, which also stands for NOT NULL AUTO_INCREMENT UNIQUE */
};

/* Fills the column's source_type, sign and sizes. */
bool data_type_parse(struct parser *p, struct data_type *type, struct column *column);

/* Fills the rest, as the catalog would. */
bool data_type_resolve(struct parser *p, struct data_type *type, const char *table_collation,
                       struct column *column);

/* What CONVERT TO CHARACTER SET makes of a column that has a charset. `to` is resolved. */
bool data_type_convert(struct parser *p, const struct encoding *to, struct column *column);

static inline bool data_type_has_labels(const struct column *column)
{
    return column_is(column, "enum") || column_is(column, "set");
}

/* A TEXT or a BLOB of any size. */
bool data_type_is_large(const struct column *column);

/* 0 for a type that is no integer. */
unsigned data_type_integer_bits(const struct column *column);
