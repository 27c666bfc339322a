#include "mysql/ddl/fill.h"

#include <strings.h>

#include "mysql/binlog/fixed_text.h"

static struct value value_of_text(const char *text)
{
    return value_bytes(text, strlen(text));
}

static bool fill_string(struct parser *p, const struct column *column, struct span text,
                        struct value *out)
{
    if (column_is(column, "char"))
        text = literal_trim(text);
    size_t length = column->charset ? encoding_count_characters(text) : text.size;
    if (data_type_is_large(column))
        length *= encoding_max_bytes(column->charset);
    if (length > column->length)
        return false;
    *out = value_bytes(text.bytes, text.size);
    if (column_is(column, "binary")) {
        uint8_t *padded = arena_new(p->arena, column->length + 1, 1);
        *out = value_bytes(memcpy(padded, text.bytes, text.size), column->length);
    }
    return true;
}

/* The server takes the first label that the collation finds equal. */
static bool find_label(const struct column *column, struct span text, size_t *out)
{
    size_t size = column->collation ? strlen(column->collation) : 0;
    bool any_case = size > 3 && strcmp(column->collation + size - 3, "_ci") == 0;
    for (*out = 0; *out < column->label_count; ++*out) {
        struct span label = column->labels[*out];
        if (label.size == text.size &&
            (memcmp(label.bytes, text.bytes, text.size) == 0 ||
             (any_case && !memchr(text.bytes, 0, text.size) &&
              strncasecmp((const char *)label.bytes, (const char *)text.bytes, text.size) == 0)))
            return true;
    }
    return false;
}

static bool fill_set(struct parser *p, const struct column *column, struct span text,
                     struct value *out)
{
    bool *members = arena_new(p->arena, column->label_count, sizeof *members);
    for (size_t at = 0, end = 0, label = 0; text.size && at <= text.size; at = end + 1) {
        for (end = at; end < text.size && text.bytes[end] != ',';)
            end++;
        if (end == at || !find_label(column, (struct span){text.bytes + at, end - at}, &label))
            return false;
        members[label] = true;
    }
    struct buffer joined = {0};
    for (size_t i = 0; i < column->label_count; i++) {
        if (members[i] && joined.size)
            buffer_add_byte(&joined, ',');
        if (members[i])
            buffer_add(&joined, column->labels[i].bytes, column->labels[i].size);
    }
    *out = value_bytes(arena_copy(p->arena, buffer_text(&joined), joined.size), joined.size);
    buffer_free(&joined);
    return true;
}

static bool fill_text(struct parser *p, const struct column *column, const struct literal *literal,
                      struct value *out)
{
    struct span text;
    size_t label = 0;
    /* MySQL refuses or ignores the plain default of a TEXT or a BLOB. */
    if (data_type_is_large(column) && !p->dialect->mariadb && !literal->parenthesised &&
        (column->nullable || literal->text.size))
        return false;
    if (!literal_text(p->dialect, literal, column->charset, &text))
        return false;
    if (!data_type_has_labels(column))
        return fill_string(p, column, text, out);
    if (literal->kind == LITERAL_NUMBER)
        return false;
    if (column->charset)
        text = literal_trim(text);
    if (column_is(column, "set"))
        return fill_set(p, column, text, out);
    if (!find_label(column, text, &label))
        return false;
    *out = value_bytes(column->labels[label].bytes, column->labels[label].size);
    return true;
}

/* Only documents that the server prints as they are written. */
static bool fill_json(const struct literal *literal, struct value *out)
{
    static const char *const documents[] = {"{}", "[]", "null", "true", "false", "0", "\"\""};
    if (literal->kind != LITERAL_STRING || !literal->parenthesised)
        return false;
    *out = value_bytes(literal->text.bytes, literal->text.size);
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        struct value document = value_of_text(documents[i]);
        if (value_equal(out, &document))
            return true;
    }
    return false;
}

static bool fill_constant(struct parser *p, const struct column *column,
                          const struct literal *literal, struct value *out)
{
    switch (column->type) {
    case TYPE_TEXT:
    case TYPE_BYTES:
        return fill_text(p, column, literal, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return fill_time(p, column, literal, out);
    case TYPE_JSON:
        return fill_json(literal, out);
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
        return false;
    default:
        return fill_number(p, column, literal, out);
    }
}

/* Of a NOT NULL column that has no default. */
static bool fill_implicit(struct parser *p, const struct column *column, struct value *out)
{
    static const struct literal zero = {.kind = LITERAL_NUMBER, .text = {(const uint8_t *)"0", 1}};
    switch (column->type) {
    case TYPE_TEXT:
    case TYPE_BYTES:
        if (!column_is(column, "enum"))
            return fill_string(p, column, (struct span){(const uint8_t *)"", 0}, out);
        *out = value_bytes(column->labels[0].bytes, column->labels[0].size);
        return true;
    case TYPE_JSON:
        *out = value_of_text("null");
        return true;
    case TYPE_GEOMETRY:
        *out = value_of_text("");
        return true;
    case TYPE_TIMESTAMP: /* or else the first of them defaults to the current time */
        return p->dialect->explicit_timestamps == SETTING_ON && fill_time(p, column, &zero, out);
    default:
        return fill_constant(p, column, &zero, out);
    }
}

bool fill_value(struct parser *p, const struct column_clause *clause, struct value *out)
{
    const struct column *column = &clause->column;
    const struct literal *literal = &clause->default_value;
    if (column->auto_increment || literal->kind == LITERAL_COMPUTED)
        return parser_refuse(p, "the server computes the values of column \"%s\"", column->name);
    bool certain = column->nullable;
    *out = (struct value){.kind = VALUE_NULL};
    if (fixed_text_find(column->source_type))
        certain = certain && (literal->kind == LITERAL_NONE || literal->kind == LITERAL_NULL);
    else if (literal->kind == LITERAL_NONE && !column->nullable)
        certain = fill_implicit(p, column, out);
    else if (literal->kind != LITERAL_NONE && literal->kind != LITERAL_NULL)
        certain = fill_constant(p, column, literal, out);
    return certain ||
           parser_refuse(p, "what the server stored in the new column \"%s\" is not certain",
                         column->name);
}
