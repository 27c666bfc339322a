/* The PostgreSQL warehouse, as a sink. */
#pragma once

#include "model/sink.h"

/* No I/O. Release it with its ops' free. */
struct sink *warehouse_new(const struct sink_options *options);
