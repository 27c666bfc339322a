/* A row as COPY TO prints it in its text format. No I/O. */
#pragma once

#include "base/buffer.h"

/* Undoes the escapes in place, and points each field into the line; NULL bytes are SQL's NULL.
 * False unless it has `count` fields and ends with its newline. */
MUST_CHECK bool pgs_copy_line_split(uint8_t *line, size_t size, struct span *fields, size_t count);
