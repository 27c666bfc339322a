/* The files: finding, making and removing them. A failure is the connection's. */
#pragma once

#include "local/db.h"

/* Of local.db and cleanups.db. */
#define STATE_FORMAT "1"

#define AUDIT_SQL                                                                                  \
    "CREATE TABLE audit (id INTEGER PRIMARY KEY,"                                                  \
    " at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')), event TEXT NOT NULL,"             \
    " source_db TEXT, source_table TEXT, detail TEXT, os_user TEXT NOT NULL, host TEXT NOT NULL);" \
    "CREATE INDEX audit_by_event ON audit (event);"                                                \
    "CREATE INDEX audit_by_table ON audit (source_db, source_table)"

/* Fails unless the open file has STATE_FORMAT. */
void files_check_format(struct sink_conn *conn);

/* Opens local.db, if there is one. A journal without it belongs to a stream with a warehouse, which
 * is a failure. */
bool files_find_any(struct sink_conn *conn);

/* The same, and it must be of that stream, or of the sink's own. */
bool files_find_named(struct sink_conn *conn, const char *stream);
bool files_find(struct sink_conn *conn);

/* The same, and its absence is a failure. */
void files_require(struct sink_conn *conn);

void files_make_folder(struct sink_conn *conn);

/* An empty file with the folder's owner and its group's right to read. -1 on failure. */
int files_create_empty(struct sink_conn *conn, const char *path);

/* Both need the election, if the file is local.db. */
void files_create(struct sink_conn *conn);
void files_remove(struct sink_conn *conn);
