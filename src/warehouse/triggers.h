/* Users' triggers, which can drop or change a row without an error, or fail a COMMIT without
 * naming a table. Only the tables that have one pay for the checks. */
#pragma once

#include "warehouse/conn.h"
#include "warehouse/layout.h"

/* Looks for them again if conn->triggered_is_old. Call it before a write, so that an idle stream
 * never looks. The other calls go by what this last found. */
MUST_CHECK bool triggers_refresh(struct sink_conn *conn, struct error *err);

/* Queues a check that changes of this form took effect, given the parameters of their statement.
 * It fails with ERROR_STALE. */
void triggers_check_changes(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                            const char *relation, enum change_form form, struct pg_params params);

/* ERROR_TABLE unless the table now equals its copy. With `by_difference`, only the rows of the
 * stored difference were written, and only they are read. */
MUST_CHECK bool triggers_check_copy(struct sink_conn *conn, const struct table *table,
                                    const struct layout *layout, const char *relation,
                                    bool by_difference, struct error *err);

/* Runs each table's deferred checks in a statement of its own, so that a failure names it. */
MUST_CHECK bool triggers_run_deferred(struct sink_conn *conn, struct error *err);
