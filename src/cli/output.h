/* Results on stdout, and a command's failure on stderr. main notices a failed write. */
#pragma once

#include "cli/command.h"

/* One line, with control characters escaped. */
void output_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* A JSON string, or null for NULL. Bytes that are not UTF-8 become "?". */
json_t *output_string(const char *text);

/* Prints the value and releases it. */
void output_json(json_t *value);

/* Prints the error, and returns the status that its kind calls for. */
enum exit_status output_failure(const struct error *err);

/* "db.table", as results show it. */
const char *output_table_name(struct arena *arena, struct table_name name);

/* A rough duration for people: "8s", "3m 20s", "2h 5m", "4d 1h". */
const char *output_duration(struct arena *arena, int64_t seconds);

/* "" or "s". */
const char *output_plural(uint64_t count);
