/* Statements, with each ALTER applied to the definition that the last one left.
 * Input: the session (see take_dialect), then as parts a packed schema and statements. */
#include "mysql/binlog/charset.h"
#include "mysql/ddl/alter.h"
#include "mysql/ddl/statement.h"
#include "properties.h"
#include "samples.h"

enum {
    STATEMENTS_IN_A_SEED = 4,
    UTF8MB4_COLLATION = 255,
};

/* The version 3, sql_mode 5, two collations 1 each, and flags 1. */
static struct dialect take_dialect(struct cursor *in)
{
    static const char *const zones[] = {NULL, "SYSTEM", "-08:30", "Europe/Paris"};
    struct dialect dialect = {.db = "app", .utf8mb4_collation = UTF8MB4_COLLATION};
    dialect.server_version = (unsigned)fuzz_take_number(in, 3);
    dialect.sql_mode = fuzz_take_number(in, 5);
    dialect.client_charset = charset_of_collation((unsigned)fuzz_take_number(in, 1));
    dialect.connection_charset = charset_of_collation((unsigned)fuzz_take_number(in, 1));
    uint64_t flags = fuzz_take_number(in, 1);
    dialect.mariadb = flags & 1;
    dialect.fold_case = flags & 2;
    dialect.system_zone_is_utc = flags & 4;
    dialect.time_zone = zones[flags >> 3 & 3];
    dialect.explicit_timestamps = (enum dialect_setting)((flags >> 5) % 3);
    return dialect;
}

/* What the log reads of each kind. */
static void require_complete(const struct statement *statement)
{
    enum statement_kind kind = statement->kind;
    bool labelled = (kind >= STATEMENT_SAVEPOINT && kind <= STATEMENT_XA_ROLLBACK) ||
                    kind == STATEMENT_DROP_DATABASE;
    assert(!labelled || statement->label);
    assert(kind < STATEMENT_CREATE_TABLE || kind > STATEMENT_REPAIR_TABLE ||
           statement->table_count);
    assert(kind != STATEMENT_RENAME_TABLE || statement->table_count % 2 == 0);
    for (size_t i = 0; i < statement->table_count; i++)
        assert(statement->tables[i].db && statement->tables[i].table);
}

/* As RECORD_ALTER promises. */
static void require_applicable(const struct schema *old, const struct alteration *alteration)
{
    struct schema *schema = alteration->schema;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (alteration->origins[i] == ORIGIN_NONE)
            require_encodable(&schema->columns[i], &alteration->fills[i]);
        else
            assert(alteration->origins[i] < old->column_count);
    }
    assert(schema->key_count == old->key_count);
    for (size_t i = 0; i < schema->key_count; i++)
        assert(alteration->origins[schema->key[i]] == old->key[i]);
    require_stored_record(&(struct record){
        .kind = RECORD_ALTER,
        .name = schema->name,
        .schema = schema,
        .origins = alteration->origins,
        .after = alteration->fills,
        .value_count = schema->column_count,
    });
}

static bool follow(struct span text, const struct dialect *dialect, struct schema **schema,
                   struct arena *arena)
{
    struct statement statement;
    statement_parse(text, dialect, arena, &statement);
    require_complete(&statement);
    if (statement.kind != STATEMENT_ALTER_TABLE)
        return statement.kind != STATEMENT_UNKNOWN;
    struct alteration alteration;
    if (!alter_follow(text, dialect, *schema, arena, &alteration)) {
        assert(alteration.reason);
        return false;
    }
    alter_rename(alteration.schema, statement.tables[statement.table_count - 1]);
    require_applicable(*schema, &alteration);
    schema_release(*schema);
    *schema = alteration.schema;
    return true;
}

static bool run(struct cursor in, struct arena *arena)
{
    struct dialect dialect = take_dialect(&in);
    struct error err;
    struct schema *schema = schema_unpack(fuzz_take_part(&in, arena), &err);
    bool any = false;
    while (schema && in.left)
        any |= follow(fuzz_take_part(&in, arena), &dialect, &schema, arena);
    schema_release(schema);
    return any;
}

static void begin_seed(bool mariadb)
{
    static const struct captured_column columns[] = {{"id", "int"}, {0}};
    fuzz_add_number(mariadb ? 101106 : 80402, 3);
    fuzz_add_number(SQL_MODE_STRICT_TRANS_TABLES, 5);
    fuzz_add_number(UTF8MB4_COLLATION, 1);
    fuzz_add_number(UTF8MB4_COLLATION, 1);
    fuzz_add_number(mariadb, 1);
    samples_add_schema(samples_schema(&(struct capture){.columns = columns}));
}

/* A new table's columns, but for its key, become an ALTER that later ones can build on. */
static const char *as_alter(const char *text, struct arena *arena)
{
    const char *key = strstr(text, "PRIMARY KEY,");
    if (strncmp(text, "CREATE TABLE", strlen("CREATE TABLE")) != 0 || !key)
        return text;
    return arena_printf(arena, "ALTER TABLE t ADD (%s", key + strlen("PRIMARY KEY,"));
}

static void seed_texts(struct texts texts, const char *prefix, bool mariadb, struct arena *arena)
{
    for (size_t first = 0; first < texts.count; first += STATEMENTS_IN_A_SEED / 2) {
        begin_seed(mariadb);
        for (size_t i = first; i < texts.count && i < first + STATEMENTS_IN_A_SEED; i++) {
            const char *text = i == first ? as_alter(texts.items[i], arena) : texts.items[i];
            fuzz_add_part(fuzz_span(arena_printf(arena, "%s%s", prefix, text)));
        }
        fuzz_seed();
    }
}

static void seed(struct arena *arena)
{
    seed_texts(samples_statements("cases/*/*.sql", arena), "", false, arena);
    seed_texts(samples_statements("cases/mariadb/*.sql", arena), "", true, arena);
    seed_texts(samples_strings("unit/mysql/ddl/statement_test.c", arena), "", false, arena);
    seed_texts(samples_strings("unit/mysql/ddl/alter_test.c", arena), "ALTER TABLE t ", false,
               arena);
}

FUZZ_TARGET("ddl", run, seed)
