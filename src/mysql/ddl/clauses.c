#include "mysql/ddl/clauses.h"

enum {
    MAX_CLAUSES = 4 * SCHEMA_MAX_COLUMNS, /* on columns, and on keys */
};

/* Options with one value, that bear on no row. */
static const char *const harmless_options[] = {
    /* clang-format off */
    "ALGORITHM", "AUTOEXTEND_SIZE", "AUTO_INCREMENT", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT",
    "COMPRESSION", "CONNECTION", "DATA DIRECTORY", "DELAY_KEY_WRITE", "ENCRYPTED", "ENCRYPTION",
    "ENCRYPTION_KEY_ID", "ENGINE_ATTRIBUTE", "INDEX DIRECTORY", "INSERT_METHOD", "KEY_BLOCK_SIZE",
    "LOCK", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM", "PAGE_COMPRESSED",
    "PAGE_COMPRESSION_LEVEL", "PASSWORD", "ROW_FORMAT", "SECONDARY_ENGINE",
    "SECONDARY_ENGINE_ATTRIBUTE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES",
    "STORAGE", "TABLESPACE", "TABLE_CHECKSUM", "TRANSACTIONAL", NULL,
    /* clang-format on */
};

static const char *const harmless_words[] = {
    "FORCE",           "DISABLE KEYS",       "ENABLE KEYS",          "REMOVE PARTITIONING",
    "WITH VALIDATION", "WITHOUT VALIDATION", "UPGRADE PARTITIONING", NULL,
};

/* Each of these is the statement's last clause, and keeps every row. */
static const char *const harmless_endings[] = {
    "PARTITION BY",      "ADD PARTITION",      "COALESCE PARTITION", "REBUILD PARTITION",
    "ANALYZE PARTITION", "OPTIMIZE PARTITION", "CHECK PARTITION",    NULL,
};

static const char *const row_movers[] = {
    "DROP PARTITION",
    "TRUNCATE PARTITION",
    "EXCHANGE PARTITION",
    "REPAIR PARTITION",
    "CONVERT PARTITION",
    "CONVERT TABLE",
    "DISCARD",
    "IMPORT",
    NULL,
};

static bool skip_rest(struct parser *p)
{
    while (lexer_has_more(&p->lexer))
        lexer_advance(&p->lexer);
    return true;
}

static struct column_clause *add_clause(struct parser *p, struct clauses *out,
                                        enum column_action action)
{
    struct column_clause *clause = PARSER_APPEND(p, out->columns, out->column_count);
    *clause = (struct column_clause){.action = action};
    parser_take(p, "COLUMN");
    clause->conditional = parser_take_any(p, ANY_OF("IF EXISTS", "IF NOT EXISTS"));
    return clause;
}

static bool check_count(struct parser *p, const struct clauses *clauses)
{
    return parser_within(p, clauses->column_count, MAX_CLAUSES, "clauses") &&
           parser_within(p, clauses->key_count, MAX_CLAUSES, "clauses");
}

static bool parse_addition(struct parser *p, struct clauses *out, bool conditional)
{
    if (key_clause_is_next(p))
        return key_clause_parse(p, out);
    struct column_clause *clause = add_clause(p, out, COLUMN_ADD);
    clause->conditional = conditional;
    return parser_name(p, &clause->column.name) && column_clause_parse(p, out, clause);
}

static bool parse_add(struct parser *p, struct clauses *out)
{
    if (parser_sees_any(p, ANY_OF("SYSTEM VERSIONING", "PERIOD FOR", "PERIOD IF")))
        return parser_stuck(p);
    parser_take(p, "COLUMN");
    bool conditional = parser_take(p, "IF NOT EXISTS");
    if (!parser_take_symbol(p, '('))
        return parse_addition(p, out, conditional);
    do {
        if (!parse_addition(p, out, conditional) || !check_count(p, out))
            return false;
    } while (parser_take_symbol(p, ','));
    return parser_take_symbol(p, ')') || parser_stuck(p);
}

static bool parse_change(struct parser *p, struct clauses *out, bool renames)
{
    struct column_clause *clause = add_clause(p, out, COLUMN_CHANGE);
    if (!parser_name(p, &clause->old_name))
        return false;
    clause->column.name = clause->old_name;
    return (!renames || parser_name(p, &clause->column.name)) &&
           column_clause_parse(p, out, clause);
}

static bool parse_key_name(struct parser *p, struct key_clause *key)
{
    key->conditional = parser_take(p, "IF EXISTS");
    return parser_name(p, &key->name);
}

static bool parse_drop(struct parser *p, struct clauses *out)
{
    if (parser_take(p, "PRIMARY KEY"))
        return parser_refuse(p, "it drops the primary key");
    if (parser_take(p, "FOREIGN KEY"))
        return parse_key_name(p, key_clause_add(p, out, KEY_DROP_FOREIGN));
    if (parser_take_any(p, ANY_OF("INDEX", "KEY")))
        return parse_key_name(p, key_clause_add(p, out, KEY_DROP_INDEX));
    if (parser_take(p, "CONSTRAINT"))
        return parse_key_name(p, key_clause_add(p, out, KEY_DROP_CONSTRAINT));
    if (parser_take(p, "CHECK"))
        return parser_skip(p);
    if (parser_sees_any(p, ANY_OF("SYSTEM VERSIONING", "PERIOD FOR", "PERIOD IF")))
        return parser_stuck(p);
    if (!parser_name(p, &add_clause(p, out, COLUMN_DROP)->old_name))
        return false;
    parser_take_any(p, ANY_OF("RESTRICT", "CASCADE"));
    return true;
}

static bool parse_rename(struct parser *p, struct clauses *out)
{
    if (parser_sees_any(p, ANY_OF("COLUMN"))) {
        struct column_clause *clause = add_clause(p, out, COLUMN_RENAME);
        return parser_name(p, &clause->old_name) && parser_take(p, "TO") &&
               parser_name(p, &clause->column.name);
    }
    if (parser_take_any(p, ANY_OF("INDEX", "KEY"))) {
        struct key_clause *key = key_clause_add(p, out, KEY_RENAME_INDEX);
        return parse_key_name(p, key) && parser_take(p, "TO") && parser_name(p, &key->new_name);
    }
    const char *table = NULL;
    out->renames = true;
    if (!parser_take_any(p, ANY_OF("TO", "AS")))
        parser_take_symbol(p, '=');
    return parser_name(p, &table);
}

static bool parse_alter(struct parser *p, struct clauses *out)
{
    if (parser_take_any(p, ANY_OF("INDEX", "KEY", "CHECK", "CONSTRAINT"))) {
        parser_take(p, "IF EXISTS");
        return parser_skip(p) &&
               parser_take_any(p, ANY_OF("VISIBLE", "INVISIBLE", "ENFORCED", "NOT ENFORCED",
                                         "IGNORED", "NOT IGNORED"));
    }
    struct column_clause *clause = add_clause(p, out, COLUMN_SET_DEFAULT);
    if (!parser_name(p, &clause->old_name))
        return false;
    if (parser_take(p, "SET DEFAULT"))
        return literal_parse(p, &clause->default_value);
    return parser_take_any(p, ANY_OF("DROP DEFAULT", "SET VISIBLE", "SET INVISIBLE"));
}

static bool parse_order(struct parser *p)
{
    const char *column = NULL;
    do {
        if (!parser_name(p, &column))
            return false;
        parser_take_any(p, ANY_OF("ASC", "DESC"));
    } while (parser_take_symbol(p, ','));
    return true;
}

/* Rows that no new partition takes are deleted. New ranges must cover the old; lists need not. */
static bool parse_reorganize(struct parser *p)
{
    bool by_range = false;
    for (; lexer_has_more(&p->lexer); lexer_advance(&p->lexer))
        by_range = by_range || parser_sees_any(p, ANY_OF("VALUES LESS THAN"));
    return by_range || parser_refuse(p, "reorganized partitions may have lost rows");
}

static bool parse_setting(struct parser *p, const char **out)
{
    parser_take_symbol(p, '=');
    return parser_setting(p, out);
}

static bool parse_option(struct parser *p, struct clauses *out)
{
    if (parser_take(p, "CONVERT TO"))
        return encoding_take_keyword(p) && parser_setting(p, &out->conversion.charset) &&
               (!parser_take(p, "COLLATE") || parser_setting(p, &out->conversion.collation));
    if (parser_take(p, "ENGINE"))
        return parse_setting(p, &out->engine);
    if (parser_take_any(p, harmless_options))
        return parser_skip_value(p);
    parser_take(p, "DEFAULT");
    if (encoding_take_keyword(p))
        return parse_setting(p, &out->default_encoding.charset);
    if (parser_take(p, "COLLATE"))
        return parse_setting(p, &out->default_encoding.collation);
    return parser_take_any(p, harmless_words);
}

static bool parse_clause(struct parser *p, struct clauses *out)
{
    if (parser_take_any(p, harmless_endings))
        return skip_rest(p);
    if (parser_take_any(p, row_movers))
        return parser_refuse(p, "it adds or removes the rows of a partition or a tablespace");
    if (parser_take(p, "REORGANIZE PARTITION"))
        return parse_reorganize(p);
    if (parser_take(p, "ADD"))
        return parse_add(p, out);
    if (parser_take(p, "MODIFY"))
        return parse_change(p, out, false);
    if (parser_take(p, "CHANGE"))
        return parse_change(p, out, true);
    if (parser_take(p, "DROP"))
        return parse_drop(p, out);
    if (parser_take(p, "RENAME"))
        return parse_rename(p, out);
    if (parser_take(p, "ALTER"))
        return parse_alter(p, out);
    if (parser_take(p, "ORDER BY"))
        return parse_order(p);
    return parse_option(p, out);
}

/* The table's name, and MariaDB's limit on the wait for its lock. */
static bool skip_table(struct parser *p)
{
    const char *table = NULL;
    parser_take_symbol(p, '.');
    if (!parser_name(p, &table))
        return false;
    parser_take(p, "NOWAIT");
    return !parser_take(p, "WAIT") || parser_skip(p);
}

static bool parse_create_index(struct parser *p, struct clauses *out)
{
    bool replaces = parser_take(p, "OR REPLACE");
    bool unique = parser_take(p, "UNIQUE");
    parser_take_any(p, ANY_OF("FULLTEXT", "SPATIAL"));
    const char *name = NULL;
    if (!parser_take_any(p, ANY_OF("INDEX IF NOT EXISTS", "INDEX")) || !parser_name(p, &name))
        return false;
    if (replaces)
        key_clause_add(p, out, KEY_DROP_INDEX)->name = name;
    while (!parser_take(p, "ON"))
        if (!parser_skip(p))
            return false;
    return skip_table(p) && key_clause_parse_index(p, out, unique);
}

static bool parse_head(struct parser *p, struct clauses *out)
{
    if (parser_take(p, "CREATE"))
        return parse_create_index(p, out);
    if (parser_take(p, "DROP INDEX"))
        return parse_key_name(p, key_clause_add(p, out, KEY_DROP_INDEX)) && parser_take(p, "ON") &&
               skip_table(p);
    if (!parser_take(p, "ALTER"))
        return false;
    parser_take(p, "ONLINE");
    if (parser_take(p, "IGNORE"))
        return parser_refuse(p, "ALTER IGNORE may delete or change rows");
    return parser_take_any(p, ANY_OF("TABLE IF EXISTS", "TABLE")) && skip_table(p);
}

bool clauses_parse(struct parser *p, struct clauses *out)
{
    if (p->dialect->mariadb &&
        p->dialect->sql_mode & (SQL_MODE_ORACLE | SQL_MODE_EMPTY_STRING_IS_NULL))
        return parser_refuse(p, "it ran with the sql_mode ORACLE or EMPTY_STRING_IS_NULL");
    bool ok = parse_head(p, out);
    while (ok && lexer_has_more(&p->lexer) && !parser_take_symbol(p, ';')) {
        ok = parse_clause(p, out) && check_count(p, out);
        parser_take_symbol(p, ',');
    }
    return (ok && p->lexer.token.kind == TOKEN_END) || parser_stuck(p);
}
