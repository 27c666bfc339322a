#include "model/condition_text.h"

#include "base/buffer.h"

static void add_term(struct buffer *out, struct term term, struct arena *arena)
{
    if (term.kind == TERM_COLUMN) {
        buffer_add_quoted(out, names_fold(arena, term.text), '`');
    } else if (term.kind == TERM_STRING) {
        buffer_add_byte(out, '\'');
        for (const char *next = term.text; *next; next++) {
            if (*next == '\'' || *next == '\\')
                buffer_add_byte(out, '\\');
            buffer_add_byte(out, (uint8_t)*next);
        }
        buffer_add_byte(out, '\'');
    } else {
        buffer_printf(out, term.kind == TERM_BYTES ? "x'%s'" : "%s", term.text);
    }
}

static void add_test(struct buffer *out, const struct predicate *test, struct arena *arena)
{
    static const char *const comparisons[] = {
        [OUTCOME_LESS] = " < ",
        [OUTCOME_EQUAL] = " = ",
        [OUTCOME_GREATER] = " > ",
        [OUTCOME_LESS | OUTCOME_EQUAL] = " <= ",
        [OUTCOME_GREATER | OUTCOME_EQUAL] = " >= ",
        [OUTCOME_LESS | OUTCOME_GREATER] = " <> ",
    };
    buffer_add_text(out, test->binary ? "BINARY " : "");
    add_term(out, (struct term){TERM_COLUMN, test->column}, arena);
    if (test->kind == PREDICATE_IS_NULL) {
        buffer_add_text(out, " IS NULL");
    } else if (test->kind == PREDICATE_COMPARE) {
        buffer_add_text(out, comparisons[test->outcomes]);
        add_term(out, test->terms[0], arena);
    } else {
        for (size_t i = 0; i < test->term_count; i++) {
            buffer_add_text(out, i ? ", " : " IN (");
            add_term(out, test->terms[i], arena);
        }
        buffer_add_byte(out, ')');
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static void add_predicate(struct buffer *out, const struct predicate *predicate,
                          enum predicate_kind parent, struct arena *arena)
{
    enum predicate_kind kind = predicate->kind;
    if (!predicate->parts) {
        add_test(out, predicate, arena);
        return;
    }
    bool enclosed = kind != PREDICATE_NOT && kind != parent && parent != PREDICATE_OR;
    buffer_add_text(out, kind == PREDICATE_NOT ? "NOT " : "");
    buffer_add_text(out, enclosed ? "(" : "");
    for (const struct predicate *part = predicate->parts; part; part = part->next) {
        add_predicate(out, part, kind, arena);
        if (part->next)
            buffer_add_text(out, kind == PREDICATE_AND ? " AND " : " OR ");
    }
    buffer_add_text(out, enclosed ? ")" : "");
}

const char *condition_text(const struct predicate *root, struct arena *arena)
{
    struct buffer out = {0};
    add_predicate(&out, root, PREDICATE_OR, arena);
    return arena_take_text(arena, &out);
}
