/* The server has accepted each statement, so this reads only as far as it must to tell them apart.
 * Where it looks for a keyword in the middle of one, that is a reserved word. */
#include "mysql/ddl/statement.h"

struct parser {
    struct lexer lexer;
    struct arena *arena;
    struct statement *out;
    size_t table_capacity;
};

/* What can follow CREATE, ALTER or DROP and holds no rows. The first three introduce only views,
 * triggers, routines and events. */
static const char *const rowless_objects[] = {
    "DEFINER",
    "ALGORITHM",
    "SQL SECURITY",
    "VIEW",
    "MATERIALIZED VIEW",
    "JSON DUALITY VIEW",
    "JSON RELATIONAL DUALITY VIEW",
    "TRIGGER",
    "PROCEDURE",
    "FUNCTION",
    "AGGREGATE FUNCTION",
    "PACKAGE",
    "LIBRARY",
    "EVENT",
    "USER",
    "ROLE",
    "TABLESPACE",
    "UNDO TABLESPACE",
    "LOGFILE GROUP",
    "SERVER",
    "SPATIAL REFERENCE SYSTEM",
    "RESOURCE GROUP",
    "INSTANCE",
    "MASKING POLICY",
    "SEQUENCE",
    NULL,
};

static const char *const harmless_starts[] = {
    "GRANT",
    "REVOKE",
    "FLUSH",
    "OPTIMIZE",
    "RENAME USER",
    "SET PASSWORD",
    "SET DEFAULT ROLE",
    "RELEASE SAVEPOINT",
    "INSTALL",
    "UNINSTALL",
    NULL,
};

static const char *const write_starts[] = {
    "INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "WITH", "SELECT", "DO", "CALL", NULL,
};

static bool take(struct parser *p, const char *words)
{
    return lexer_take(&p->lexer, words);
}

static bool take_any(struct parser *p, const char *const *choices)
{
    return lexer_take_any(&p->lexer, choices);
}

static bool skip_past(struct parser *p, const char *words)
{
    for (; lexer_has_more(&p->lexer); lexer_advance(&p->lexer))
        if (take(p, words))
            return true;
    return false;
}

static bool take_end(struct parser *p)
{
    lexer_take_symbol(&p->lexer, ';');
    return p->lexer.token.kind == TOKEN_END;
}

/* MariaDB's limit on the wait for a table's lock. */
static void skip_wait(struct parser *p)
{
    if (take(p, "WAIT"))
        lexer_advance(&p->lexer);
    take(p, "NOWAIT");
}

static enum statement_kind known_if(bool understood, enum statement_kind kind)
{
    return understood ? kind : STATEMENT_UNKNOWN;
}

static bool take_label(struct parser *p)
{
    p->out->label = lexer_take_name(&p->lexer, p->arena);
    return p->out->label && take_end(p);
}

/* db.table, table, or the .table of MySQL 5.7. */
static bool take_table(struct parser *p)
{
    lexer_take_symbol(&p->lexer, '.');
    struct table_name name = {.table = lexer_take_name(&p->lexer, p->arena)};
    if (lexer_take_symbol(&p->lexer, '.')) {
        name.db = name.table;
        name.table = lexer_take_name(&p->lexer, p->arena);
    } else {
        name.db = arena_strdup(p->arena, p->lexer.dialect->db);
    }
    if (!name.db || !name.db[0] || !name.table || !name.table[0])
        return false;
    struct statement *out = p->out;
    if (out->table_count == p->table_capacity) {
        p->table_capacity = 2 * p->table_capacity + 2;
        struct table_name *tables = arena_new(p->arena, p->table_capacity, sizeof name);
        if (out->table_count)
            memcpy(tables, out->tables, out->table_count * sizeof name);
        out->tables = tables;
    }
    out->tables[out->table_count++] = name;
    return true;
}

/* A list of tables, and then only options. */
static bool take_tables(struct parser *p)
{
    do {
        if (!take_table(p))
            return false;
    } while (lexer_take_symbol(&p->lexer, ','));
    skip_wait(p);
    while (take_any(p, ANY_OF("RESTRICT", "CASCADE", "QUICK", "EXTENDED", "USE_FRM", "FORCE")))
        continue;
    return take_end(p);
}

static enum statement_kind parse_create_table(struct parser *p, bool temporary)
{
    p->out->conditional = take(p, "IF NOT EXISTS");
    if (!temporary && !take_table(p))
        return STATEMENT_UNKNOWN;
    while (lexer_has_more(&p->lexer)) {
        if (take(p, "START TRANSACTION"))
            p->out->opens_transaction = true;
        else if (take_any(p, ANY_OF("SELECT", "TABLE", "VALUES ROW")))
            p->out->runs_query = true;
        else
            lexer_advance(&p->lexer);
    }
    if (!take_end(p))
        return STATEMENT_UNKNOWN;
    if (!temporary)
        return STATEMENT_CREATE_TABLE;
    return p->out->runs_query ? STATEMENT_WRITE : STATEMENT_HARMLESS;
}

static enum statement_kind parse_index(struct parser *p)
{
    return known_if(take(p, "INDEX") && skip_past(p, "ON") && take_table(p), STATEMENT_ALTER_TABLE);
}

static enum statement_kind parse_create(struct parser *p)
{
    bool replaces = take(p, "OR REPLACE");
    bool temporary = take(p, "TEMPORARY");
    if (take(p, "TABLE"))
        return parse_create_table(p, temporary);
    if (take_any(p, rowless_objects))
        return STATEMENT_HARMLESS;
    if (take_any(p, ANY_OF("DATABASE", "SCHEMA"))) {
        if (!replaces)
            return STATEMENT_HARMLESS;
        p->out->label = lexer_take_name(&p->lexer, p->arena);
        return known_if(p->out->label != NULL, STATEMENT_DROP_DATABASE);
    }
    take_any(p, ANY_OF("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR"));
    return parse_index(p);
}

static enum statement_kind parse_alter(struct parser *p)
{
    if (take_any(p, rowless_objects) || take_any(p, ANY_OF("DATABASE", "SCHEMA")))
        return STATEMENT_HARMLESS;
    while (take_any(p, ANY_OF("ONLINE", "IGNORE")))
        continue;
    bool ok = take_any(p, ANY_OF("TABLE IF EXISTS", "TABLE")) && take_table(p);
    while (ok && lexer_has_more(&p->lexer)) {
        if (take_any(p, ANY_OF("RENAME COLUMN", "RENAME INDEX", "RENAME KEY")))
            continue;
        /* TABLE comes before the table that a partition is exchanged with, or converted to. */
        bool trades = take(p, "TABLE");
        if (trades || take_any(p, ANY_OF("RENAME TO", "RENAME AS", "RENAME"))) {
            p->out->trades_rows = p->out->trades_rows || trades;
            lexer_take_symbol(&p->lexer, '=');
            ok = take_table(p);
        } else {
            lexer_advance(&p->lexer);
        }
    }
    return known_if(ok && take_end(p), STATEMENT_ALTER_TABLE);
}

static enum statement_kind parse_drop(struct parser *p)
{
    if (take(p, "TEMPORARY") || take_any(p, rowless_objects))
        return STATEMENT_HARMLESS;
    if (take_any(p, ANY_OF("TABLE", "TABLES"))) {
        take(p, "IF EXISTS");
        return known_if(take_tables(p), STATEMENT_DROP_TABLE);
    }
    if (take_any(p, ANY_OF("DATABASE", "SCHEMA"))) {
        take(p, "IF EXISTS");
        return known_if(take_label(p), STATEMENT_DROP_DATABASE);
    }
    return parse_index(p);
}

static enum statement_kind parse_rename(struct parser *p)
{
    p->out->conditional = take(p, "IF EXISTS");
    do {
        if (!take_table(p))
            return STATEMENT_UNKNOWN;
        skip_wait(p);
        if (!take(p, "TO") || !take_table(p))
            return STATEMENT_UNKNOWN;
    } while (lexer_take_symbol(&p->lexer, ','));
    return known_if(take_end(p), STATEMENT_RENAME_TABLE);
}

/* The words between ANALYZE or REPAIR and the list of tables. */
static bool take_maintenance_words(struct parser *p)
{
    take_any(p, ANY_OF("NO_WRITE_TO_BINLOG", "LOCAL"));
    return take_any(p, ANY_OF("TABLE", "TABLES"));
}

static enum statement_kind parse_rollback(struct parser *p)
{
    take(p, "WORK");
    if (take_any(p, ANY_OF("TO SAVEPOINT", "TO")))
        return known_if(take_label(p), STATEMENT_ROLLBACK_TO);
    return known_if(take_end(p), STATEMENT_ROLLBACK);
}

static enum statement_kind parse_xa(struct parser *p)
{
    enum statement_kind kind = STATEMENT_UNKNOWN;
    if (take_any(p, ANY_OF("START", "BEGIN")))
        kind = STATEMENT_XA_START;
    else if (take(p, "END"))
        kind = STATEMENT_XA_END;
    else if (take(p, "COMMIT"))
        kind = STATEMENT_XA_COMMIT;
    else if (take(p, "ROLLBACK"))
        kind = STATEMENT_XA_ROLLBACK;
    struct span xid = {.bytes = p->lexer.token.text.bytes};
    for (; lexer_has_more(&p->lexer) && !take(p, "ONE PHASE"); lexer_advance(&p->lexer))
        xid.size = (size_t)(p->lexer.rest.next - xid.bytes);
    if (!xid.size || !take_end(p))
        return STATEMENT_UNKNOWN;
    p->out->label = arena_copy(p->arena, xid.bytes, xid.size);
    return kind;
}

static enum statement_kind parse(struct parser *p)
{
    if (take_any(p, ANY_OF("BEGIN", "START TRANSACTION")))
        return known_if(take(p, "WORK") || take_end(p), STATEMENT_BEGIN);
    while (take(p, "SET STATEMENT"))
        if (!skip_past(p, "FOR"))
            return STATEMENT_UNKNOWN;
    if (take(p, "COMMIT"))
        return STATEMENT_COMMIT;
    if (take(p, "ROLLBACK"))
        return parse_rollback(p);
    if (take(p, "SAVEPOINT"))
        return known_if(take_label(p), STATEMENT_SAVEPOINT);
    if (take(p, "XA"))
        return parse_xa(p);
    if (take(p, "CREATE"))
        return parse_create(p);
    if (take(p, "ALTER"))
        return parse_alter(p);
    if (take(p, "DROP"))
        return parse_drop(p);
    if (take_any(p, ANY_OF("RENAME TABLE", "RENAME TABLES")))
        return parse_rename(p);
    if (take_any(p, ANY_OF("TRUNCATE TABLE", "TRUNCATE")))
        return known_if(take_tables(p), STATEMENT_TRUNCATE);
    if (take(p, "REPAIR"))
        return known_if(take_maintenance_words(p) && take_tables(p), STATEMENT_REPAIR_TABLE);
    if (take(p, "ANALYZE")) /* MariaDB can also analyze a statement, by running it. */
        return take_maintenance_words(p) ? STATEMENT_HARMLESS : STATEMENT_WRITE;
    if (take_any(p, write_starts) || lexer_take_symbol(&p->lexer, '('))
        return STATEMENT_WRITE;
    return known_if(take_any(p, harmless_starts) || take_end(p), STATEMENT_HARMLESS);
}

void statement_parse(struct span text, const struct dialect *dialect, struct arena *arena,
                     struct statement *out)
{
    static const char begin[] = "BEGIN";
    if (text.size == sizeof begin - 1 && memcmp(text.bytes, begin, text.size) == 0) {
        *out = (struct statement){.kind = STATEMENT_BEGIN};
        return;
    }
    *out = (struct statement){0};
    struct parser parser = {.arena = arena, .out = out};
    lexer_start(&parser.lexer, text, dialect);
    out->kind = parse(&parser);
    if (out->kind == STATEMENT_UNKNOWN)
        *out = (struct statement){0};
}
