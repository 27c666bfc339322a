/* Each expression runs in a subquery that gives its inputs their names, types and collations. All
 * three come from the stored definition, so the catalog may be ahead of the log. */
#include "postgres/source/follow/formula.h"

#include <inttypes.h>

#include "base/text.h"

/* Past the closing quote. Adds what is between the quotes to `word`. */
static const char *read_quoted(const char *at, struct buffer *word)
{
    char mark = *at++;
    for (; *at; at++) {
        if (*at == mark && *++at != mark)
            break;
        buffer_add_byte(word, (uint8_t)*at);
    }
    return at;
}

/* The server quotes every name that has other characters, and prints keywords in upper case. */
static const char BARE_NAME[] = "abcdefghijklmnopqrstuvwxyz0123456789_";

/* Whether an expression, as the server prints it, may refer to the column. A word of a type's name
 * can pass for one. */
static bool mentions(const char *expression, const char *column)
{
    struct span name = text_span(column);
    struct buffer word = {0};
    bool found = false;
    for (const char *at = expression; *at && !found;) {
        const char *start = at;
        word.size = 0;
        if (*at == '"' || *at == '\'') {
            at = read_quoted(at, &word);
        } else {
            size_t size = strspn(at, BARE_NAME);
            buffer_add(&word, at, size);
            at += size ? size : 1;
        }
        bool is_literal = *start == '\'' || (*start >= '0' && *start <= '9');
        bool is_type_or_field = (start > expression && start[-1] == '.') ||
                                (start > expression + 1 && strncmp(start - 2, "::", 2) == 0);
        bool is_function_or_schema = *at == '(' || *at == '.';
        found = !is_literal && !is_type_or_field && !is_function_or_schema &&
                span_equal(buffer_span(&word), name);
    }
    buffer_free(&word);
    return found;
}

static bool uses(const struct pgs_table *table, size_t output, size_t input)
{
    const struct column *columns = table->schema->columns;
    return !table->columns[output].logged && !columns[input].generated &&
           columns[output].expression && mentions(columns[output].expression, columns[input].name);
}

static bool is_input(const struct pgs_table *table, size_t column)
{
    const struct schema *schema = table->schema;
    if (schema_in_key(schema, column))
        return true;
    for (size_t i = 0; i < schema->column_count; i++)
        if (uses(table, i, column))
            return true;
    return false;
}

static void find_columns(const struct pgs_table *table, struct arena *arena, struct formula *out)
{
    size_t count = table->schema->column_count;
    out->inputs = arena_new(arena, count, sizeof *out->inputs);
    out->outputs = arena_new(arena, count, sizeof *out->outputs);
    for (size_t i = 0; i < count; i++)
        if (is_input(table, i))
            out->inputs[out->input_count++] = i;
    for (size_t i = 0; i < count; i++) {
        if (table->columns[i].logged)
            continue;
        struct formula_output *output = &out->outputs[out->output_count++];
        output->column = i;
        output->uses = arena_new(arena, out->input_count, sizeof *output->uses);
        for (size_t j = 0; j < out->input_count; j++)
            output->uses[j] = uses(table, i, out->inputs[j]);
    }
}

struct writing {
    const struct pgs_table *table;
    const struct formula *formula;
    bool looks_up;
    struct buffer sql;
};

static void add_name(struct writing *writing, size_t input)
{
    size_t column = writing->formula->inputs[input];
    buffer_add_quoted(&writing->sql, writing->table->schema->columns[column].name, '"');
}

static void add_input(struct writing *writing, size_t input)
{
    const struct pgs_column *column = &writing->table->columns[writing->formula->inputs[input]];
    struct buffer *sql = &writing->sql;
    if (writing->looks_up)
        buffer_printf(sql, "CASE substr(sent.unsent, %zu, 1) WHEN '1' THEN kept.i%zu ELSE ",
                      input + 1, input);
    buffer_printf(sql, "CAST(sent.i%zu AS %s)%s", input, column->type_sql,
                  writing->looks_up ? " END" : "");
    if (column->collation_sql)
        buffer_printf(sql, " COLLATE %s", column->collation_sql);
    buffer_add_text(sql, " AS ");
    add_name(writing, input);
}

/* format() prints as the log does, which a cast to text does not; and IS NULL holds of a row of
 * NULLs. Each OFFSET keeps the planner from repeating a subquery's work. */
static void add_output(struct writing *writing, size_t at)
{
    const struct formula *formula = writing->formula;
    const struct formula_output *output = &formula->outputs[at];
    struct buffer *sql = &writing->sql;
    buffer_printf(sql, ", CASE WHEN substr(sent.wanted, %zu, 1) = '1'", at + 1);
    for (size_t i = 0; writing->looks_up && i < formula->input_count; i++)
        if (output->uses[i])
            buffer_printf(sql, " AND (kept.found OR substr(sent.unsent, %zu, 1) = '0')", i + 1);
    const char *expression = writing->table->schema->columns[output->column].expression;
    buffer_printf(sql,
                  " THEN (SELECT CASE num_nulls(v) WHEN 0 THEN format('%%s', v) END"
                  " FROM (SELECT CAST((%s) AS %s) AS v FROM (SELECT sent.leaf::oid AS tableoid",
                  expression ? expression : "", writing->table->columns[output->column].type_sql);
    for (size_t i = 0; i < formula->input_count; i++) {
        if (!output->uses[i])
            continue;
        buffer_add_text(sql, ", ");
        add_input(writing, i);
    }
    buffer_add_text(sql, " OFFSET 0) AS inputs OFFSET 0) AS computed) END");
}

/* The log has the low 32 bits of a transaction's id. */
static void add_state(struct writing *writing)
{
    size_t xid = FORMULA_INPUTS + writing->formula->input_count + 1;
    buffer_printf(
        &writing->sql,
        "CASE WHEN (SELECT to_regclass($%zu::text)::oid) IS DISTINCT FROM '%" PRIu32 "' THEN %d"
        " WHEN (SELECT NOT pg_visible_in_snapshot("
        "(x + (($%zu - x + 2147483648) & 4294967295) - 2147483648)::text::xid8, s)"
        " FROM pg_current_snapshot() AS s, CAST(pg_snapshot_xmax(s)::text AS int8) AS x) THEN %d"
        " WHEN kept.found THEN %d ELSE %d END",
        xid + 1, writing->table->oid, FORMULA_RENAMED, xid, FORMULA_TOO_NEW, FORMULA_DONE,
        FORMULA_NO_ROW);
}

static void add_lookup(struct writing *writing)
{
    const struct formula *formula = writing->formula;
    const struct pgs_table *table = writing->table;
    struct buffer *sql = &writing->sql;
    buffer_add_text(sql, " LEFT JOIN LATERAL (SELECT true AS found");
    for (size_t i = 0; i < formula->input_count; i++) {
        buffer_add_text(sql, ", t.");
        add_name(writing, i);
        buffer_printf(sql, " AS i%zu", i);
    }
    buffer_printf(sql, " FROM %s%s AS t WHERE strpos(sent.unsent, '1') > 0",
                  table->partitioned ? "" : "ONLY ", formula->table_sql);
    for (size_t k = 0; k < table->schema->key_count; k++) {
        size_t column = table->schema->key[k];
        size_t input = 0;
        while (formula->inputs[input] != column)
            input++;
        buffer_add_text(sql, " AND t.");
        add_name(writing, input);
        buffer_printf(sql, " = CAST(sent.i%zu AS %s)", input, table->columns[column].type_sql);
    }
    buffer_add_text(sql, " LIMIT 1) AS kept ON true");
}

static const char *statement(const struct pgs_table *table, const struct formula *formula,
                             bool looks_up, struct arena *arena)
{
    struct writing writing = {table, formula, looks_up, {0}};
    struct buffer *sql = &writing.sql;
    buffer_add_text(sql, "SELECT ");
    if (looks_up)
        add_state(&writing);
    else
        buffer_add_decimal(sql, FORMULA_DONE);
    for (size_t i = 0; i < formula->output_count; i++)
        add_output(&writing, i);
    buffer_add_text(sql, " FROM ROWS FROM (");
    for (size_t i = 0; i < FORMULA_INPUTS + formula->input_count; i++)
        buffer_printf(sql, "%sunnest($%zu::text[])", i ? ", " : "", i + 1);
    buffer_add_text(sql, ") WITH ORDINALITY AS sent (wanted, unsent, leaf");
    for (size_t i = 0; i < formula->input_count; i++)
        buffer_printf(sql, ", i%zu", i);
    buffer_add_text(sql, ", place)");
    if (looks_up)
        add_lookup(&writing);
    buffer_add_text(sql, " ORDER BY sent.place");
    return arena_take_text(arena, sql);
}

void formula_make(const struct pgs_table *table, struct arena *arena, struct formula *out)
{
    struct buffer name = {0};
    pgs_add_table_name(&name, table->schema->name);
    *out = (struct formula){.table_sql = arena_take_text(arena, &name)};
    find_columns(table, arena, out);
    out->sql = statement(table, out, false, arena);
    if (table->schema->key_count)
        out->lookup_sql = statement(table, out, true, arena);
}
