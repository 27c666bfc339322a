/* What the catalog's own text says of a table. No I/O. */
#pragma once

#include "model/schema.h"

/* The text of SHOW CREATE TABLE without its AUTO_INCREMENT counter, so that only DDL changes it.
 * The caller frees it. */
char *show_create_stable(const char *text);

/* Fills the foreign keys of a schema that has its columns. They are taken from this text because
 * some servers' information_schema hides them from a user who may only SELECT. */
MUST_CHECK bool show_create_foreign_keys(const char *text, struct schema *schema);

/* Fills the expressions of a schema's generated columns; one that is not understood stays unknown.
 * MySQL 8's information_schema escapes them, and garbles each name that is not ASCII. */
void show_create_expressions(const char *text, struct schema *schema);

/* Fills an ENUM's or a SET's labels from a type such as "enum('a','it''s')". A label that the
 * catalog may have altered is left unknown. The column has its charset already. */
MUST_CHECK bool show_create_labels(const char *type, struct arena *arena, struct column *column);
