/* What a stream needs of a MySQL server, and the SQL or setting that mends each lack. */
#pragma once

#include "mysql/conn.h"

/* See source_ops. */
void check_source(struct source *source, struct stop *stop, struct report *report);
