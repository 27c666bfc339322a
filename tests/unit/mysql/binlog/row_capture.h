/* One statement's table map and row events, with the server's own account of the table. */
#pragma once

#include <stdlib.h>

#include "model/schema.h"
#include "mysql/column_type.h"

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

/* A charset_lookup. The captures hold no character where latin1 differs from Unicode's first 256.
 */
static inline bool capture_lookup(void *context, const char *charset, struct span prefix,
                                  struct arena *arena, struct span characters[256],
                                  struct error *err)
{
    uint8_t *utf8 = arena_alloc(arena, 256);
    for (unsigned byte = 0x80; byte < 256; byte++, utf8 += 2) {
        utf8[0] = 0xc0 | byte >> 6;
        utf8[1] = 0x80 | (byte & 0x3f);
        characters[byte] = (struct span){utf8, 2};
    }
    return true;
}

static inline void capture_labels(struct column *column, const char *list, struct arena *arena)
{
    column->labels = arena_new(arena, strlen(list) + 1, sizeof *column->labels);
    char *rest = arena_strdup(arena, list);
    for (char *label; (label = strsep(&rest, ",")); column->label_count++)
        if (strcmp(label, "?") != 0)
            column->labels[column->label_count] = (struct span){(uint8_t *)label, strlen(label)};
}

/* Of app.t, with no key. The caller releases it. */
static inline struct schema *capture_schema(const struct capture *capture)
{
    struct schema *schema = schema_new((struct table_name){"app", "t"});
    while (capture->columns[schema->column_count].name)
        schema->column_count++;
    schema->columns = arena_new(&schema->arena, schema->column_count, sizeof *schema->columns);
    schema->hidden_columns = capture->hidden_columns;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct captured_column *from = &capture->columns[i];
        schema->columns[i] = (struct column){
            .name = from->name,
            .precision = from->precision,
            .scale = from->scale,
            .length = from->length,
            .nullable = from->nullable,
            .source_type = from->type,
            .is_unsigned = from->is_unsigned,
            .generated = from->generated,
            .charset = from->charset,
        };
        if (!column_type_find(from->type, from->is_unsigned, &schema->columns[i].type))
            abort();
        if (from->labels)
            capture_labels(&schema->columns[i], from->labels, &schema->arena);
    }
    return schema;
}
