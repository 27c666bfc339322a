/* PostgreSQL as a source, by logical decoding. */
#pragma once

#include "model/source.h"

/* No I/O. */
struct source *pgs_source_new(const struct source_options *options);
