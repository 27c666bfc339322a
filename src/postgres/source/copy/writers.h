/* Waiting for a table's open writers, without taking a lock that would hold up new ones. */
#pragma once

#include "postgres/source/private.h"

/* Returns once every transaction that has written to the table or its partitions so far, prepared
 * or not, has ended and shows to new readers. ERROR_BUSY, naming one, if that takes too long.
 * Outside a transaction. */
MUST_CHECK bool pgs_writers_outwait(struct source_conn *conn, uint32_t oid, struct error *err);

/* The same, and then ERROR_BUSY if maintenance holds the table. A request to lock writers out would
 * wait for any of them, and hold up new writers meanwhile. */
MUST_CHECK bool pgs_writers_await_lull(struct source_conn *conn, uint32_t oid, struct error *err);

/* Returns once the WAL is on disk up to `lsn`. Readers see a commit made with synchronous_commit
 * off before that, and a crash takes it back. Outside a transaction. */
MUST_CHECK bool pgs_writers_await_flush(struct source_conn *conn, uint64_t lsn, struct error *err);
