/* Shapes, and what they make of rows and of ALTERs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "mysql/ddl/alter.h"
#include "mysql/ddl/column_renames.h"
#include "shape/change.h"
#include "shape/doubt.h"
#include "shape/naming.h"
#include "shape/seal.h"
#include "shape/text.h"

#define NAMES(...) \
    ((struct names){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})
#define ABSENT ((struct value){.kind = VALUE_ABSENT})

static struct arena arena;
static struct rule rule;
static struct shape_options options;
static struct shape *shape;
static struct error err;
static struct column_steps hashed = {"email", (enum step[]){STEP_HASH}, 1};

static const struct dialect dialect = {
    .db = "d",
    .sql_mode = SQL_MODE_STRICT_TRANS_TABLES,
    .server_version = 80402,
    .client_charset = "utf8mb4",
    .connection_charset = "utf8mb4",
    .utf8mb4_collation = 255,
};

static struct span span_of(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

static struct alteration altered(const struct schema *schema, const char *clauses)
{
    struct alteration out;
    if (!alter_follow(span_of(arena_printf(&arena, "ALTER TABLE t %s", clauses)), &dialect, schema,
                      &arena, &out))
        fail_msg("%s: %s", clauses, out.reason);
    return out;
}

/* Shapes d.t, which has the key `id` and then these columns. */
static struct shape *shape_table(const char *columns, const struct lineage *past)
{
    static struct column id = {.name = "id", .type = TYPE_INT32, .source_type = "int"};
    static size_t key;
    struct schema *base = schema_new((struct table_name){"d", "t"});
    base->columns = &id;
    base->key = &key;
    base->column_count = base->key_count = 1;
    base->key_name = "PRIMARY";
    base->collation = "utf8mb4_bin";
    struct schema *raw = altered(base, arena_printf(&arena, "ADD (%s)", columns)).schema;
    struct shape *made = shape_new(&options, raw, past ? past : &(struct lineage){0}, &err);
    schema_release(raw);
    schema_release(base);
    return made;
}

/* Gives why it costs a copy, or "" if it does not. */
static const char *alter(const char *clauses)
{
    struct alteration change = altered(shape->raw, clauses);
    struct record record = {.kind = RECORD_ALTER,
                            .schema = change.schema,
                            .origins = change.origins,
                            .after = change.fills,
                            .value_count = change.schema->column_count};
    struct lineage past;
    assert_true(lineage_unpack(shape->shown->lineage, &arena, &past, &err));
    lineage_alter(&past, shape->raw, &record, &arena);
    struct shape *next = shape_new(&options, change.schema, &past, &err);
    struct record shown;
    const char *reason = next ? change_alter(shape, next, &record, &arena, &shown) : err.message;
    schema_release(change.schema);
    shape_free(shape);
    shape = next;
    return reason ? reason : "";
}

/* The shown columns' names, with * after one that has steps and ? after a boolean. */
static const char *shown_columns(void)
{
    const char *list = "";
    for (size_t i = 0; i < shape->shown->column_count; i++) {
        const struct column *column = &shape->shown->columns[i];
        list = arena_printf(&arena, "%s%s%s%s%s", list, i ? " " : "", column->name,
                            column->treatment ? "*" : "", column->type == TYPE_BOOLEAN ? "?" : "");
    }
    return list;
}

static int set_up(void **state)
{
    rule = (struct rule){.table = {"d", "t"}, .origin = "f:1"};
    options = (struct shape_options){
        .rules = {&rule, 1}, .mask_key = span_of("key"), .stream = "s", .schema = "{db}"};
    return 0;
}

static int tear_down(void **state)
{
    shape_free(shape);
    shape = NULL;
    arena_free(&arena);
    return 0;
}

static void shows_an_unaffected_table_as_it_is(void **state)
{
    options.lower = options.booleans = true;
    shape = shape_table("a TINYINT, b TINYINT(1) UNSIGNED, c TINYINT(2)", NULL);
    assert_ptr_equal(shape->shown, shape->raw);
    assert_string_equal(alter("ADD D BOOL, ADD e TINYINT(1)"), "");
    assert_string_equal(shown_columns(), "id a b c D? e?");
    assert_true(shape->shown->presentation.lower);
    assert_string_not_equal(alter("MODIFY e TINYINT"), "");
}

static void a_stored_schema_gives_the_same_shape(void **state)
{
    rule.masks = &hashed;
    rule.mask_count = 1;
    rule.exclude = NAMES("ssn");
    rule.where = "id > 1";
    shape = shape_table("email TEXT, ssn TEXT", NULL);
    assert_string_equal(alter("RENAME COLUMN email TO mail, RENAME COLUMN id TO k, DROP ssn"), "");
    struct schema *stored = schema_clone(shape->shown);
    struct shape *again = shape_again(&options, stored, &err);
    assert_true(schema_equal(again->shown, stored));
    shape_free(again);
    options.mask_key = span_of("another");
    again = shape_again(&options, stored, &err);
    assert_non_null(strstr(shape_outdates(again, stored), "mask key"));
    shape_free(again);
    schema_release(stored);
}

static void a_mask_covers_the_renamed_column_and_its_old_name(void **state)
{
    rule.masks = &hashed;
    rule.mask_count = 1;
    shape = shape_table("email TEXT, other TEXT", NULL);
    assert_string_equal(alter("RENAME COLUMN email TO old, ADD email TEXT"), "");
    assert_string_equal(shown_columns(), "id old* other email*");
    assert_string_not_equal(alter("DROP email, RENAME COLUMN other TO email"), "");
    assert_string_equal(shown_columns(), "id old* email*");
}

static void an_allowlist_admits_no_old_column_by_a_rename(void **state)
{
    rule.columns = NAMES("id", "name");
    shape = shape_table("name TEXT, ssn TEXT", NULL);
    assert_string_equal(alter("DROP name, RENAME COLUMN ssn TO name, ADD more INT"), "");
    assert_string_equal(shown_columns(), "id");
    assert_string_equal(alter("RENAME COLUMN name TO ssn, ADD name TEXT"), "");
    assert_string_equal(shown_columns(), "id name");
}

static void a_filter_needs_its_column_to_compare_alike(void **state)
{
    rule.where = "region = 'eu'";
    shape = shape_table("region VARCHAR(2)", NULL);
    assert_string_equal(alter("CHANGE region area VARCHAR(9)"), "");
    assert_string_not_equal(alter("MODIFY area VARCHAR(9) COLLATE utf8mb4_general_ci"), "");
    assert_non_null(strstr(alter("DROP area"), "region"));
}

/* "-" is an absent value. Gives the kind's letter, "." if it vanishes, or "?" for a copy. */
static char update(const char *before, const char *after)
{
    struct value rows[2][3];
    for (size_t i = 0; i < 3; i++) {
        rows[0][i] = before[i] == '-' ? ABSENT : value_int(before[i] - '0');
        rows[1][i] = after[i] == '-' ? ABSENT : value_int(after[i] - '0');
    }
    struct record record = {
        .kind = RECORD_UPDATE, .before = rows[0], .after = rows[1], .value_count = 3};
    struct record out;
    enum change_outcome outcome = change_row(shape, &record, false, &arena, &out);
    if (outcome != CHANGE_PASSES)
        return outcome == CHANGE_VANISHES ? '.' : '?';
    return out.kind == RECORD_INSERT ? 'i' : out.kind == RECORD_DELETE ? 'd' : 'u';
}

static void rows_enter_and_leave_the_filter(void **state)
{
    rule.where = "live = 1";
    shape = shape_table("live INT, v INT", NULL);
    assert_int_equal(update("11-", "115"), 'u');
    assert_int_equal(update("10-", "215"), 'i');
    assert_int_equal(update("11-", "205"), 'd');
    assert_int_equal(update("10-", "105"), '.');
    assert_int_equal(update("1--", "10-"), 'd');
    assert_int_equal(update("1--", "1-5"), 'u');
    assert_int_equal(update("1--", "115"), 'u');
    assert_int_equal(update("1--", "11-"), '?');
    assert_int_equal(update("10-", "11-"), '?');

    /* As shown this row is whole, so a sink would insert it. */
    shape_free(shape);
    rule.exclude = NAMES("live");
    shape = shape_table("live INT, v INT", NULL);
    assert_int_equal(update("1--", "1-5"), '?');
}

static bool is_trusted(const char *columns)
{
    struct shape *copied = shape_table(columns, &shape->binding.lineage);
    bool trusted = copied && doubt_columns(copied, &shape->binding.lineage, &err);
    shape_free(copied);
    return trusted;
}

static void a_copy_doubts_what_may_be_a_rename(void **state)
{
    rule.masks = &hashed;
    rule.mask_count = 1;
    shape = shape_table("name TEXT, email TEXT, city TEXT", NULL);
    assert_true(is_trusted("name TEXT, email TEXT, city TEXT, more TEXT"));
    assert_true(is_trusted("more TEXT, name TEXT, email TEXT, city TEXT"));
    assert_true(is_trusted("name TEXT, age INT, email TEXT, city TEXT"));
    assert_true(is_trusted("email TEXT, city TEXT"));
    assert_true(is_trusted("full_name TEXT, email TEXT, town TEXT"));
    assert_false(is_trusted("name TEXT, mail TEXT, city TEXT"));
    assert_false(is_trusted("name TEXT, mail TEXT, city TEXT, email TEXT"));
    assert_false(is_trusted("email TEXT, name TEXT, mail TEXT, city TEXT"));
    assert_false(is_trusted("name TEXT, email INT, mail TEXT, city TEXT"));
    assert_false(is_trusted("email TEXT, name TEXT, city TEXT"));
    assert_false(is_trusted("name TEXT, city TEXT, email TEXT"));
}

static void a_table_that_takes_a_name_has_its_rules(void **state)
{
    struct lineage replaced = {0};
    struct lineage lineage = {0};
    rule = (struct rule){.table = {"d", "first"}, .exclude = NAMES("ssn"), .target = "kept"};
    lineage_rename(&replaced, rule.table, true, &arena);
    lineage_rename(&lineage, (struct table_name){"d", "staging"}, false, &arena);
    lineage_succeed(&lineage, &replaced, &arena);
    shape = shape_table("ssn TEXT", &lineage);
    assert_string_equal(shown_columns(), "id");
    assert_string_equal(shape->shown->presentation.target.table, "kept");
    assert_int_equal(shape->binding.lineage.former_count, 1);
}

static void finds_renames_in_any_alter(void **state)
{
    struct column_renames found = column_renames_read(
        span_of("ALTER IGNORE TABLE d.change ADD g INT AS (1) COMMENT 'DROP x', CHANGE a `b c` INT,"
                "DROP PRIMARY KEY, ALTER e DROP DEFAULT, RENAME COLUMN IF EXISTS f TO g, RENAME u,"
                "DROP INDEX i, DROP period, DROP COLUMN `key`"),
        &dialect, &arena);
    const char *list = "";
    for (size_t i = 0; i < found.count; i++)
        list = arena_printf(&arena, "%s%s>%s;", list, found.items[i].from,
                            found.items[i].to ? found.items[i].to : "");
    assert_string_equal(list, "a>b c;f>g;period>;key>;");
}

static void a_renamed_table_keeps_its_history_as_long(void **state)
{
    struct rule both[] = {{.table = {"d", "*"}, .mode = MODE_HISTORY, .history_keep_ms = 1000},
                          {.table = {"d", "first"}, .mode = MODE_HISTORY, .history_keep_ms = 9000}};
    struct table *table = table_new(1, (struct table_name){"d", "t"});
    struct lineage lineage = {0};
    assert_int_equal(naming_history_keep_ms(&(struct rules){both, 2}, table), 1000);
    lineage_rename(&lineage, both[1].table, true, &arena);
    table_set_lineage(table, lineage_pack(&lineage, &arena));
    assert_int_equal(naming_history_keep_ms(&(struct rules){both, 2}, table), 9000);
    table_free(table);
}

static void reads_values_from_text(void **state)
{
    struct value value;
    struct column decimal = {.type = TYPE_DECIMAL, .scale = 2};
    assert_true(text_to_value(&decimal, span_of("-0012.5"), &arena, &value));
    assert_true(span_equal((struct span){value.bytes, value.size}, span_of("-12.50")));
    assert_false(text_to_value(&decimal, span_of("1.005"), &arena, &value));
    assert_true(text_to_value(&(struct column){.type = TYPE_TIME}, span_of("-100:00:00.5"), &arena,
                              &value));
    assert_int_equal(value.integer, -360000500000);
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        bool any = type == TYPE_TEXT || type == TYPE_JSON || type == TYPE_NATIVE;
        struct column column = {.type = type};
        assert_int_equal(text_to_value(&column, span_of("1x"), &arena, &value), any);
        assert_int_equal(text_to_value(&column, span_of(""), &arena, &value), any);
    }
}

static void seals_bounds(void **state)
{
    char *sealed = seal_bound(options.mask_key, "a42");
    char *bound = NULL;
    assert_true(seal_open(options.mask_key, sealed, &bound, &err));
    assert_string_equal(bound, "a42");
    free(bound);
    assert_false(seal_open(span_of("another"), sealed, &bound, &err));
    assert_false(seal_open(options.mask_key, "a42", &bound, &err));
    assert_int_equal(err.kind, ERROR_STALE);
    free(sealed);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(shows_an_unaffected_table_as_it_is),
        TEST(a_stored_schema_gives_the_same_shape),
        TEST(a_mask_covers_the_renamed_column_and_its_old_name),
        TEST(an_allowlist_admits_no_old_column_by_a_rename),
        TEST(a_filter_needs_its_column_to_compare_alike),
        TEST(rows_enter_and_leave_the_filter),
        TEST(a_copy_doubts_what_may_be_a_rename),
        TEST(a_table_that_takes_a_name_has_its_rules),
        TEST(finds_renames_in_any_alter),
        TEST(a_renamed_table_keeps_its_history_as_long),
        TEST(reads_values_from_text),
        TEST(seals_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
