/* One statement's table map and row events, with the server's own account of the table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct captured_column {
    const char *name;
    const char *type;
    bool is_unsigned;
    bool nullable;
    bool generated;
    uint64_t length;
    uint32_t precision;
    uint32_t scale;
    const char *charset;
    const char *labels; /* between commas; "?" is one that the catalog cannot spell */
};

/* Events are bodies in hex. Each list ends with a NULL. */
struct capture {
    const char *name;
    unsigned server_version;
    const struct captured_column *columns;
    size_t hidden_columns;
    const char *table_map;
    uint8_t event_type;
    const char *const *events;
    const char *const *images; /* in the order logged */
};
