/* Values as reports show them, in text and in JSON. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "model/schema.h"

/* A JSON string, or null for NULL. Bytes that are not UTF-8 become "?". */
json_t *show_string(const char *text);

/* "db.table", as results show it. */
const char *show_table_name(struct arena *arena, struct table_name name);

/* A rough duration for people: "8s", "3m 20s", "2h 5m", "4d 1h". */
const char *show_duration(struct arena *arena, int64_t seconds);

/* Microseconds since 1970, as 2025-01-31T09:30:00Z. */
const char *show_time(struct arena *arena, int64_t time_us);

/* A rough size for people: "512 bytes", "1.5 MB", "10.0 GB", in powers of 1024 as in settings. */
const char *show_size(struct arena *arena, uint64_t bytes);

/* "" or "s". */
const char *show_plural(uint64_t count);
