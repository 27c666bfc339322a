/* Shows a finished copy to readers. */
#pragma once

#include "warehouse/conn.h"

/* struct sink_ops' publish. */
bool publish_table(struct sink_conn *conn, const struct table *table, struct error *err);
