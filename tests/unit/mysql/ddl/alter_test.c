/* What the end-to-end tests cannot see: the schema itself, the reasons, and damaged statements. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "base/mem.h"
#include "model/record.h"
#include "mysql/ddl/alter.h"

static struct arena arena;
static struct dialect dialect;
static struct schema *schema;
static struct alteration last;

/* d.t (id INT NOT NULL, UNIQUE u (id)) */
static int set_up(void **state)
{
    static struct column id = {.name = "id", .type = TYPE_INT32, .source_type = "int"};
    static size_t key;
    dialect = (struct dialect){
        .db = "d",
        .sql_mode = SQL_MODE_STRICT_TRANS_TABLES,
        .server_version = 80402,
        .client_charset = "utf8mb4",
        .connection_charset = "utf8mb4",
        .utf8mb4_collation = 255,
    };
    schema = schema_new((struct table_name){"d", "t"});
    schema->columns = &id;
    schema->key = &key;
    schema->column_count = schema->key_count = 1;
    schema->key_name = "u";
    schema->engine = "InnoDB";
    schema->collation = "utf8mb4_bin";
    return 0;
}

static int tear_down(void **state)
{
    schema_release(schema);
    arena_free(&arena);
    return 0;
}

/* Tries every truncation first, each in memory of exactly its size. */
static bool follow(const char *clauses)
{
    const char *sql = arena_printf(&arena, "ALTER TABLE t %s", clauses);
    bool ok = false;
    last.schema = NULL;
    for (size_t size = 0; size <= strlen(sql); size++) {
        uint8_t *text = memcpy(mem_new(size, 1), sql, size);
        schema_release(last.schema);
        ok = alter_follow((struct span){text, size}, &dialect, schema, &arena, &last);
        assert_true(ok ? last.schema != NULL : last.reason != NULL);
        free(text);
    }
    if (ok) {
        schema_release(schema);
        schema = last.schema;
    }
    return ok;
}

static void alter(const char *clauses)
{
    if (!follow(clauses))
        fail_msg("%s: %s", clauses, last.reason);
}

static void refuses(const char *clauses, const char *reason)
{
    if (follow(clauses) || !strstr(last.reason, reason))
        fail_msg("%s: %s", clauses, last.reason ? last.reason : "followed");
}

static void tracks_columns_and_the_key(void **state)
{
    alter(
        "ADD a DECIMAL(5,2) DEFAULT '-1.005' FIRST, CHANGE ID k BIGINT NOT NULL,"
        " ADD (b SET('x', 'yz') DEFAULT 'yz,x', c TIME(1) DEFAULT '-1:2:3.4'), RENAME KEY u TO w");
    assert_int_equal(last.origins[0], ORIGIN_NONE);
    assert_int_equal(last.origins[1], 0);
    assert_memory_equal(last.fills[0].bytes, "-1.01", 5);
    assert_memory_equal(last.fills[2].bytes, "x,yz", 4);
    assert_int_equal(last.fills[3].integer, -3723400000);
    assert_int_equal(schema->columns[2].length, 4);
    assert_int_equal(schema->key[0], 1);
    assert_string_equal(schema->key_name, "w");
}

static void names_collations_as_the_catalog_does(void **state)
{
    alter(
        "ADD a TEXT, ADD b TEXT CHARSET utf8mb4, ADD c NCHAR BINARY, ADD d TEXT COLLATE UTF8_BIN");
    assert_string_equal(schema->columns[1].collation, "utf8mb4_bin");
    assert_string_equal(schema->columns[2].collation, "utf8mb4_0900_ai_ci");
    assert_string_equal(schema->columns[3].collation, "utf8mb3_bin");
    assert_string_equal(schema->columns[4].charset, "utf8mb3");
    dialect.server_version = 50720;
    alter("ADD e CHAR(1) DEFAULT _utf8 x'61', ADD f TEXT CHARSET utf8mb4, CHARSET utf8");
    assert_string_equal(schema->columns[5].collation, "utf8_general_ci");
    assert_string_equal(schema->columns[6].collation, "utf8mb4_general_ci");
}

static void tracks_foreign_keys(void **state)
{
    alter("ADD p INT, ADD FOREIGN KEY (p) REFERENCES t (id) ON DELETE SET NULL,"
          " ADD CONSTRAINT z FOREIGN KEY (P) REFERENCES o.q (x) ON UPDATE CASCADE");
    alter("CHANGE id k INT NOT NULL AFTER p, DROP CONSTRAINT Z, ADD FOREIGN KEY i (k) REFERENCES r "
          "(y)");
    alter_rename(schema, (struct table_name){"e", "n"});
    const struct foreign_key *keys = schema->foreign_keys;
    assert_int_equal(schema->foreign_key_count, 2);
    assert_string_equal(keys[0].name, "n_ibfk_1");
    assert_string_equal(keys[0].parent_columns[0], "k");
    assert_int_equal(keys[0].columns[0], 0);
    assert_int_equal(keys[0].on_delete, KEY_ACTION_SET_NULL);
    assert_string_equal(keys[1].name, "n_ibfk_2");
    assert_string_equal(keys[1].parent.db, "d");
}

static void depends_on_the_session(void **state)
{
    const char *stamp = "ADD a TIMESTAMP NULL DEFAULT '2020-01-01'";
    dialect.time_zone = "SYSTEM";
    refuses(stamp, "not certain");
    dialect.system_zone_is_utc = true;
    alter(stamp);
    assert_int_equal(last.fills[1].integer, INT64_C(1577836800) * 1000000);

    dialect.sql_mode = 0;
    refuses("MODIFY id INT UNSIGNED NOT NULL", "has a new type");
    dialect.sql_mode = SQL_MODE_STRICT_TRANS_TABLES;
    alter("MODIFY id INT UNSIGNED NOT NULL");
}

static void says_why_it_needs_a_copy(void **state)
{
    refuses("DROP INDEX U", "serves as the key");
    refuses("MODIFY id INT", "now takes NULL");
    refuses("MODIFY id SMALLINT UNSIGNED NOT NULL", "\"id\" has a new type");
    refuses("ADD a INT, DROP id", "a column of the key");
    refuses("ADD PRIMARY KEY (id)", "primary key");
    refuses("ADD a INT DEFAULT (1 + 1)", "computes");
    refuses("ADD a TINYINT DEFAULT (300)", "not certain");
    refuses("ADD a INT DEFAULT 2.5e0", "not certain");
    refuses("ADD a CHAR(1) CHARSET greek DEFAULT 'é'", "not certain");
    refuses("ADD a TIMESTAMP", "takes NULL");
    refuses("ADD a INT, ALTER a SET DEFAULT 1", "at once");
    refuses("ENGINE = BLACKHOLE", "engine");
    refuses("TRUNCATE PARTITION p", "partition");
    refuses("ADD a INT SPARKLING", "\"SPARKLING\"");
    refuses("DROP FOREIGN KEY f", "not known");
    schema->key_count = 0;
    schema->key_name = NULL;
    refuses("ADD UNIQUE (id)", "gives the table a key");
}

static bool follows_repeated(const char *head, const char *piece, size_t count, const char *tail)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "ALTER TABLE t %s", head);
    while (count--)
        buffer_add_text(&sql, piece);
    buffer_add_text(&sql, tail);
    bool ok = alter_follow(buffer_span(&sql), &dialect, schema, &arena, &last);
    schema_release(last.schema);
    buffer_free(&sql);
    return ok;
}

static void sizes_are_limited(void **state)
{
    assert_true(follows_repeated("ADD a ENUM('a'", ", 'b'", 65534, ")"));
    assert_false(follows_repeated("ADD a ENUM('a'", ", 'b'", 65535, ")"));
    assert_string_equal(last.reason, "it has more than 65535 labels in a column");
    assert_false(follows_repeated("ADD a SET('a'", ", 'b'", 64, ")"));
    assert_string_equal(last.reason, "it has more than 64 labels in a column");
    assert_false(follows_repeated("ADD INDEX (id", ", id", 64, ")"));
    assert_string_equal(last.reason, "it has more than 64 columns in a key");
    assert_false(follows_repeated("ADD a", "a", 256, " INT"));
    assert_string_equal(last.reason, "it has more than 256 bytes in a name");
    assert_false(follows_repeated("DROP KEY a", ", DROP KEY a", 16384, ""));
    assert_string_equal(last.reason, "it has more than 16384 clauses");
    assert_false(follows_repeated("ADD (a INT", ", a INT", 16384, ", b SPARKLING)"));
    assert_string_equal(last.reason, "it has more than 16384 clauses");
    refuses("ADD a BIT(65) DEFAULT 1", "too long");
    refuses("ADD a DECIMAL(66) DEFAULT 1", "too long");
    refuses("ADD a DECIMAL(2,3) DEFAULT 0", "too long");
    refuses("ADD a TIME(7)", "too long");
}

static void nesting_takes_no_stack(void **state)
{
    assert_false(follows_repeated("ADD a INT DEFAULT ", "(", 200000, ""));
    assert_false(follows_repeated("ADD CHECK ", "(", 200000, ""));
}

static void a_stored_definition_may_lack_its_names(void **state)
{
    schema->key_name = NULL;
    alter("MODIFY id BIGINT NOT NULL, ADD g INT, ADD FOREIGN KEY (g) REFERENCES p (x)");
    schema->foreign_keys[0].name = NULL;
    schema->columns[1].source_type = NULL;
    struct schema *stored = schema_clone(schema);
    schema_release(schema);
    schema = stored;
    refuses("MODIFY g BIGINT", "new type");
    refuses("DROP FOREIGN KEY f", "not known");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(tracks_columns_and_the_key, set_up, tear_down),
        cmocka_unit_test_setup_teardown(names_collations_as_the_catalog_does, set_up, tear_down),
        cmocka_unit_test_setup_teardown(tracks_foreign_keys, set_up, tear_down),
        cmocka_unit_test_setup_teardown(depends_on_the_session, set_up, tear_down),
        cmocka_unit_test_setup_teardown(says_why_it_needs_a_copy, set_up, tear_down),
        cmocka_unit_test_setup_teardown(sizes_are_limited, set_up, tear_down),
        cmocka_unit_test_setup_teardown(nesting_takes_no_stack, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_stored_definition_may_lack_its_names, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
