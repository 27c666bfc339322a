/* A column's definition in ADD, MODIFY or CHANGE. */
#include "mysql/ddl/clauses.h"

enum {
    INLINE_REFERENCES_SINCE = 90000, /* before that, they are read and ignored */
    MARIADB_INLINE_REFERENCES_SINCE = 100500,
};

static struct key_clause *add_key(struct parser *p, struct clauses *out, enum key_clause_kind kind,
                                  const struct column *column)
{
    struct key_clause *key = key_clause_add(p, out, kind);
    *PARSER_APPEND(p, key->columns.items, key->columns.count) = column->name;
    return key;
}

static void make_serial(struct parser *p, struct clauses *out, struct column_clause *clause)
{
    clause->nullability = NULLABILITY_NOT_NULL;
    clause->column.auto_increment = true;
    add_key(p, out, KEY_ADD_UNIQUE, &clause->column);
}

static bool parse_constraint(struct parser *p, struct clauses *out, const struct column *column)
{
    const struct dialect *dialect = p->dialect;
    const char *name = NULL;
    if (parser_take(p, "CONSTRAINT") && !parser_sees_any(p, ANY_OF("CHECK", "REFERENCES")) &&
        !parser_name(p, &name))
        return false;
    if (parser_take(p, "CHECK"))
        return parser_skip(p);
    struct foreign_key foreign = {0};
    if (!parser_take(p, "REFERENCES") || !key_clause_parse_parent(p, &foreign))
        return parser_stuck(p);
    if (dialect->server_version >=
        (dialect->mariadb ? MARIADB_INLINE_REFERENCES_SINCE : INLINE_REFERENCES_SINCE)) {
        struct key_clause *key = add_key(p, out, KEY_ADD_FOREIGN, column);
        key->name = name;
        key->foreign = foreign;
    }
    return true;
}

static bool parse_attribute(struct parser *p, struct clauses *out, struct column_clause *clause)
{
    struct column *column = &clause->column;
    struct literal ignored;
    if (parser_take(p, "DEFAULT"))
        return literal_parse(p, &clause->default_value);
    if (parser_take(p, "ON UPDATE"))
        return literal_parse(p, &ignored);
    if (parser_take(p, "COLLATE"))
        return parser_setting(p, &clause->type.encoding.collation);
    if (parser_take_any(p, ANY_OF("COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID", "REF_SYSTEM_ID",
                                  "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE")))
        return parser_skip_value(p);
    if (parser_sees_any(p, ANY_OF("CONSTRAINT", "CHECK", "REFERENCES")))
        return parse_constraint(p, out, column);
    if (parser_sees_any(p, ANY_OF("GENERATED", "AS")))
        return parser_refuse(p, "the server computes the values of column \"%s\"", column->name);
    if (parser_sees_any(p, ANY_OF("PRIMARY", "KEY")))
        return parser_refuse(p, "it adds a primary key");

    if (parser_take(p, "NOT NULL")) {
        clause->nullability = NULLABILITY_NOT_NULL;
    } else if (parser_take(p, "NULL")) {
        clause->nullability = NULLABILITY_NULL;
    } else if (parser_take(p, "AUTO_INCREMENT")) {
        clause->nullability = NULLABILITY_NOT_NULL;
        column->auto_increment = true;
    } else if (parser_take(p, "SERIAL DEFAULT VALUE")) {
        make_serial(p, out, clause);
    } else if (parser_take_any(p, ANY_OF("UNIQUE KEY", "UNIQUE"))) {
        add_key(p, out, KEY_ADD_UNIQUE, column);
    } else if (!parser_take_any(p, ANY_OF("VISIBLE", "INVISIBLE", "ENFORCED", "NOT ENFORCED",
                                          "NOT SECONDARY"))) {
        return parser_stuck(p);
    }
    return true;
}

bool column_clause_parse(struct parser *p, struct clauses *out, struct column_clause *clause)
{
    if (!data_type_parse(p, &clause->type, &clause->column))
        return false;
    if (clause->type.serial)
        make_serial(p, out, clause);
    while (!parser_sees_boundary(p) &&
           !parser_sees_any(p, ANY_OF("FIRST", "AFTER", "PARTITION", "REMOVE")))
        if (!parse_attribute(p, out, clause))
            return false;
    clause->first = parser_take(p, "FIRST");
    return !parser_take(p, "AFTER") || parser_name(p, &clause->after);
}
