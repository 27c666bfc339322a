/* What a logged statement is, and which tables it touches. It never fails: a statement that it
 * cannot read is STATEMENT_UNKNOWN. */
#pragma once

#include "model/schema.h"
#include "mysql/ddl/lexer.h"

enum statement_kind {
    STATEMENT_UNKNOWN,  /* It may have changed any table. */
    STATEMENT_HARMLESS, /* It changes no table's rows or definition. */
    STATEMENT_WRITE,    /* Rows changed with no row events, and triggers may have changed more. */
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SAVEPOINT,   /* label */
    STATEMENT_ROLLBACK_TO, /* label */
    STATEMENT_XA_START,    /* label: the xid as the server logs it, for all four */
    STATEMENT_XA_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    STATEMENT_CREATE_TABLE,  /* tables: the new one */
    STATEMENT_ALTER_TABLE,   /* tables: the table, then any that it is renamed to or swaps with */
    STATEMENT_TRUNCATE,      /* tables */
    STATEMENT_DROP_TABLE,    /* tables */
    STATEMENT_RENAME_TABLE,  /* tables: old and new names in turn */
    STATEMENT_REPAIR_TABLE,  /* tables: each may have lost rows */
    STATEMENT_DROP_DATABASE, /* label */
};

struct statement {
    enum statement_kind kind;
    struct table_name *tables;
    size_t table_count;
    const char *label;
    bool conditional;       /* CREATE TABLE IF NOT EXISTS, or MariaDB's RENAME TABLE IF EXISTS */
    bool trades_rows;       /* ALTER TABLE: a partition's, with the second table */
    bool opens_transaction; /* CREATE TABLE ... START TRANSACTION */
    bool runs_query; /* CREATE TABLE ... SELECT, logged as such: it is a STATEMENT_WRITE too */
};

/* `text` is in UTF-8. The result lives in the arena. */
void statement_parse(struct span text, const struct dialect *dialect, struct arena *arena,
                     struct statement *out);
