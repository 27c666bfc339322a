/* What a stream needs of the warehouse. */
#pragma once

#include "warehouse/conn.h"

/* Adds the finding for a connection that could not be made. */
void check_unreachable(const struct error *err, struct report *report);

/* Adds all findings for one that could. Writes nothing. */
void check_warehouse(struct sink_conn *conn, struct report *report);
