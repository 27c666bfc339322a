/* The tables of schema _tailrace, and their format's version. */
#pragma once

#include "warehouse/conn.h"

/* Whether they exist. ERROR_SETUP if they are of another format. */
MUST_CHECK bool state_exists(struct sink_conn *conn, bool *exists, struct error *err);

/* Creates them unless they exist, and commits. Any number of agents may do so at once. */
MUST_CHECK bool state_create(struct sink_conn *conn, struct error *err);
