/* What can change a column's values although the new type could hold them. */
#include <ctype.h>
#include <strings.h>

#include "model/names.h"
#include "mysql/ddl/draft.h"
#include "mysql/ddl/widening.h"
#include "mysql/engine.h"

enum {
    MAX_COMPARED_LABELS = 4096,
};

/* Whether a value that does not fit is an error, in any row. */
static bool is_strict(const struct draft *draft)
{
    uint64_t mode = draft->parser->dialect->sql_mode;
    return mode & SQL_MODE_STRICT_ALL_TABLES ||
           (mode & SQL_MODE_STRICT_TRANS_TABLES && engine_is_innodb(draft->old) &&
            engine_is_innodb(&draft->schema));
}

static bool is_word_part(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* A name that is not a plain word may be spelt otherwise there, so it is taken to be everywhere. */
static bool mentions(const char *expression, const char *name)
{
    for (const char *letter = name; *letter; letter++)
        if (!is_word_part(*letter))
            return true;
    for (const char *at = expression; (at = strcasestr(at, name)) && *at; at++)
        if ((at == expression || !is_word_part(at[-1])) && !is_word_part(at[strlen(name)]))
            return true;
    return false;
}

/* A generated column that is computed from this one, or NULL. */
static const struct column *find_dependent(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        if (column->generated && (!column->expression || mentions(column->expression, name)))
            return column;
    }
    return NULL;
}

/* Whether no expression can tell the types apart. An unsigned number may have had ZEROFILL. */
static bool computes_alike(const struct column *from, const struct column *to)
{
    if (from->is_unsigned || to->is_unsigned || !names_equal(from->name, to->name))
        return false;
    if (data_type_integer_bits(from))
        return data_type_integer_bits(to) > 0;
    if (from->collation && (!to->collation || strcmp(from->collation, to->collation) != 0))
        return false;
    return from->type == to->type && from->scale == to->scale &&
           widening_appends_labels(from, to) && (from->precision > 0) == (to->precision > 0) &&
           column_is(from, "char") == column_is(to, "char");
}

/* The server carries a value over by its text, to the first label that the collation finds equal.
 * Only a strict mode refuses labels that are equal. */
static bool labels_are_distinct(const struct draft *draft, const struct column *to)
{
    if (draft->parser->dialect->sql_mode &
        (SQL_MODE_STRICT_ALL_TABLES | SQL_MODE_STRICT_TRANS_TABLES))
        return true;
    if (to->label_count > MAX_COMPARED_LABELS)
        return false;
    const char **labels = arena_new(draft->parser->arena, to->label_count, sizeof *labels);
    for (size_t i = 0; i < to->label_count; i++) {
        if (!to->labels[i].bytes)
            return false;
        labels[i] = arena_copy(draft->parser->arena, to->labels[i].bytes, to->labels[i].size);
        for (size_t j = 0; j < i; j++)
            if (names_may_collate(labels[i], labels[j]))
                return false;
    }
    return true;
}

/* MySQL takes a TIMESTAMP to another precision through the session's local time, in which an hour
 * may occur twice. */
static bool keeps_instants(const struct dialect *dialect)
{
    const char *zone = dialect_zone(dialect);
    return dialect->mariadb || *zone == '+' || *zone == '-';
}

/* An integer that is made unsigned and no smaller. A negative value would have failed the ALTER. */
static bool loses_only_sign(const struct draft *draft, const struct column *from,
                            const struct column *to)
{
    unsigned bits = data_type_integer_bits(from);
    return bits && to->is_unsigned && data_type_integer_bits(to) >= bits && is_strict(draft);
}

/* What the server may have done to the values, or NULL. */
static const char *find_harm(const struct draft *draft, const struct column *from,
                             const struct column *to)
{
    const struct dialect *dialect = draft->parser->dialect;
    if (!widening_keeps_values(from, to) && !loses_only_sign(draft, from, to))
        return "has a new type that may not hold its values unchanged";
    if (from->nullable && !to->nullable &&
        (!is_strict(draft) || to->auto_increment || to->type == TYPE_TIMESTAMP))
        return "became NOT NULL, which may have replaced its NULLs";
    if (to->auto_increment && !from->auto_increment &&
        (from->nullable || !(dialect->sql_mode & SQL_MODE_NO_AUTO_VALUE_ON_ZERO)))
        return "became AUTO_INCREMENT, which replaces its zeros";
    if (column_is(from, "char") && !column_is(to, "char") &&
        dialect->sql_mode & SQL_MODE_PAD_CHAR_TO_FULL_LENGTH)
        return "was padded under PAD_CHAR_TO_FULL_LENGTH";
    if (to->type == TYPE_TIMESTAMP && to->scale != from->scale && !keeps_instants(dialect))
        return "went through a time zone that may repeat an hour";
    if (to->label_count && !labels_are_distinct(draft, to))
        return "may have labels that are equal, and the sql_mode is not strict";
    if (from->generated && !to->generated)
        return "is no longer generated";
    return NULL;
}

bool draft_check_change(const struct draft *draft, const struct column *from,
                        const struct column *to)
{
    const char *harm = find_harm(draft, from, to);
    const struct column *dependent = find_dependent(&draft->schema, from->name);
    if (harm && (dependent || !draft_disregards(draft, from->name)))
        return parser_refuse(draft->parser, "column \"%s\" %s", from->name, harm);
    return !dependent || computes_alike(from, to) ||
           parser_refuse(draft->parser, "column \"%s\" changes, and \"%s\" is computed from it",
                         from->name, dependent->name);
}

bool draft_check_rename(const struct draft *draft, const struct column *from, const char *name)
{
    const struct column *dependent = find_dependent(&draft->schema, from->name);
    /* MySQL refuses this, and MariaDB rewrites the expression. */
    return !dependent || !draft->parser->dialect->mariadb || strcmp(from->name, name) == 0 ||
           parser_refuse(draft->parser, "column \"%s\" is renamed, and \"%s\" is computed from it",
                         from->name, dependent->name);
}
