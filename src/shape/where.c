#include "shape/where.h"

#include <stdlib.h>

#include "shape/native_text.h"
#include "shape/where_literal.h"
#include "shape/where_order.h"

#define NO_COLUMN SIZE_MAX

/* A predicate whose names and literals are resolved. */
struct node {
    enum predicate_kind kind;
    struct node *parts;
    struct node *next;
    size_t column;
    size_t other; /* the column that it is compared with, or NO_COLUMN */
    struct ordering ordering;
    unsigned outcomes;
    struct value *literals; /* in order */
    size_t literal_count;
};

struct where {
    struct node root;
    bool *reads; /* for each column */
    const char *meaning;
};

struct binder {
    const struct schema *schema;
    struct arena *arena;
    struct where *where;
    struct buffer meaning;
};

static bool bind_column(struct binder *binder, const char *name, size_t *out, struct error *err)
{
    const struct schema *schema = binder->schema;
    if (!schema_check_name(schema, name, err))
        return error_context(err, "where");
    *out = schema_find_column(schema, name);
    if (*out < schema->column_count) {
        binder->where->reads[*out] = true;
        /* The canonical text has no letter case. */
        if (schema_count_namesakes(schema, name) > 1)
            buffer_printf(&binder->meaning, ";%s", name);
        return true;
    }
    error_set(err, ERROR_TABLE, "where names column \"%.256s\", which the table does not have",
              name);
    return error_hint(err, "Correct the name, or if it is text, put single quotes around it.");
}

static bool is_temporal(enum type type)
{
    return type_has_date(type) || type == TYPE_TIME;
}

static bool bind_other(struct binder *binder, const struct predicate *test, struct node *node,
                       struct error *err)
{
    if (!bind_column(binder, test->terms[0].text, &node->other, err))
        return false;
    const struct column *a = &binder->schema->columns[node->column];
    const struct column *b = &binder->schema->columns[node->other];
    struct ordering other = where_ordering(b, test->binary);
    if (other.order != ORDER_NONE && other.order == node->ordering.order &&
        other.any_case == node->ordering.any_case && other.padded == node->ordering.padded &&
        (other.order == ORDER_TEXT || native_text_of(a) == native_text_of(b)) &&
        (a->type == b->type || (!is_temporal(a->type) && !is_temporal(b->type))))
        return true;
    error_set(err, ERROR_TABLE, "where cannot compare columns \"%s\" and \"%s\"", a->name, b->name);
    return error_hint(err, "Compare columns of one type and collation, or each with a value.");
}

static int order_literals(const void *a, const void *b, void *ordering)
{
    return where_order(ordering, a, b);
}

static bool bind_test(struct binder *binder, const struct predicate *test, struct node *node,
                      struct error *err)
{
    if (!bind_column(binder, test->column, &node->column, err))
        return false;
    if (test->kind == PREDICATE_IS_NULL)
        return true;
    const struct column *column = &binder->schema->columns[node->column];
    node->ordering = where_ordering(column, test->binary);
    buffer_printf(&binder->meaning, ";%s%s%s", column->type == TYPE_FLOAT ? " float" : "",
                  node->ordering.any_case ? " any case" : "",
                  node->ordering.padded ? " padded" : "");
    if (test->terms[0].kind == TERM_COLUMN)
        return bind_other(binder, test, node, err);

    bool equality = !(test->outcomes & OUTCOME_LESS) == !(test->outcomes & OUTCOME_GREATER);
    node->literal_count = test->term_count;
    node->literals = arena_new(binder->arena, test->term_count, sizeof *node->literals);
    for (size_t i = 0; i < test->term_count; i++)
        if (!where_literal(column, test->terms[i], equality, binder->arena, &node->literals[i],
                           err))
            return false;
    qsort_r(node->literals, node->literal_count, sizeof *node->literals, order_literals,
            &node->ordering);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static bool bind_node(struct binder *binder, const struct predicate *predicate, struct node *node,
                      struct error *err)
{
    *node = (struct node){predicate->kind, .other = NO_COLUMN, .outcomes = predicate->outcomes};
    struct node **link = &node->parts;
    for (const struct predicate *part = predicate->parts; part; part = part->next) {
        *link = arena_alloc(binder->arena, sizeof **link);
        if (!bind_node(binder, part, *link, err))
            return false;
        link = &(*link)->next;
    }
    return predicate->parts || bind_test(binder, predicate, node, err);
}

const struct where *where_bind(const char *text, const struct schema *schema, struct arena *arena,
                               struct error *err)
{
    struct condition condition;
    if (!condition_parse(text, arena, &condition, err)) {
        err->kind = ERROR_TABLE;
        error_context(err, "where");
        return NULL;
    }
    struct where *where = arena_new(arena, 1, sizeof *where);
    where->reads = arena_new(arena, schema->column_count, sizeof *where->reads);
    struct binder binder = {.schema = schema, .arena = arena, .where = where};
    buffer_add_text(&binder.meaning, condition.canonical);
    bool ok = bind_node(&binder, condition.root, &where->root, err);
    where->meaning = arena_take_text(arena, &binder.meaning);
    return ok ? where : NULL;
}

/* In this order, AND is the least of its parts and OR the greatest. */
enum truth {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE,
};

/* Absent values leave a range of truths open. */
struct range {
    unsigned least;
    unsigned most;
};

static struct range certainly(bool holds)
{
    unsigned truth = holds ? TRUTH_TRUE : TRUTH_FALSE;
    return (struct range){truth, truth};
}

/* A day that does not exist is NULL, as it is in the warehouse. */
static bool is_null(const struct value *value)
{
    return value->kind == VALUE_NULL || value->kind == VALUE_BAD_DATE;
}

static bool is_listed(const struct node *node, const struct value *value)
{
    for (size_t low = 0, high = node->literal_count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = where_order(&node->ordering, value, &node->literals[middle]);
        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static struct range evaluate_test(const struct node *node, const struct value *row)
{
    const struct range open = {TRUTH_FALSE, TRUTH_TRUE};
    const struct value *value = &row[node->column];
    if (node->kind == PREDICATE_IS_NULL)
        return value->kind == VALUE_ABSENT ? open : certainly(is_null(value));
    const struct value *other = node->other == NO_COLUMN ? node->literals : &row[node->other];
    if (is_null(value) || is_null(other))
        return (struct range){TRUTH_UNKNOWN, TRUTH_UNKNOWN};
    if (value->kind == VALUE_ABSENT || other->kind == VALUE_ABSENT)
        return open;
    if (node->kind == PREDICATE_IN)
        return certainly(is_listed(node, value));
    int order = where_order(&node->ordering, value, other);
    unsigned unequal = order < 0 ? OUTCOME_LESS : OUTCOME_GREATER;
    return certainly(node->outcomes & (order ? unequal : OUTCOME_EQUAL));
}

static unsigned join(bool any, unsigned a, unsigned b)
{
    return (a > b) == any ? a : b;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static struct range evaluate(const struct node *node, const struct value *row)
{
    if (!node->parts)
        return evaluate_test(node, row);
    struct range sum = evaluate(node->parts, row);
    if (node->kind == PREDICATE_NOT)
        return (struct range){TRUTH_TRUE - sum.most, TRUTH_TRUE - sum.least};
    bool any = node->kind == PREDICATE_OR;
    for (const struct node *part = node->parts->next;
         part && (any ? sum.least != TRUTH_TRUE : sum.most != TRUTH_FALSE); part = part->next) {
        struct range next = evaluate(part, row);
        sum = (struct range){join(any, sum.least, next.least), join(any, sum.most, next.most)};
    }
    return sum;
}

enum where_verdict where_test(const struct where *where, const struct value *row)
{
    struct range range = evaluate(&where->root, row);
    if (range.most != TRUTH_TRUE)
        return WHERE_NO;
    return range.least == TRUTH_TRUE ? WHERE_YES : WHERE_CANNOT_TELL;
}

bool where_reads(const struct where *where, size_t column)
{
    return where->reads[column];
}

const char *where_meaning(const struct where *where)
{
    return where->meaning;
}
