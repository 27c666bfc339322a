/* Whether the role may still write a table. */
#pragma once

#include "warehouse/conn.h"

/* The sink's missing_rights. */
MUST_CHECK bool rights_missing(struct sink_conn *conn, uint32_t table_id, char **remedy,
                               struct error *err);
