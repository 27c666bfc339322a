/* What seeds are made of: the unit tests' captures and strings, and the SQL cases. */
#pragma once

#include "../unit/mysql/binlog/row_capture.h"
#include "fuzz.h"
#include "mysql/binlog/event.h"

/* NULL past the last. */
const struct capture *samples_capture(size_t index);

/* Its table, app.t, with the first column as the key. The caller releases it. */
struct schema *samples_schema(const struct capture *capture);

/* As a server of that version would announce it, for table maps and rows. */
struct binlog_format samples_format(unsigned server_version, bool mariadb);

/* Adds the packed schema to the seed, and releases it. */
void samples_add_schema(struct schema *schema);

struct texts {
    const char **items;
    size_t count;
};

/* Both read the files that a pattern under tests/ matches, and there must be some. The first gives
 * the string literals of C or Python, and the second the statements of SQL cases. */
struct texts samples_strings(const char *pattern, struct arena *arena);
struct texts samples_statements(const char *pattern, struct arena *arena);
