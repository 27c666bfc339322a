#include "format/row.h"

void row_write(struct writer *writer, const struct schema *schema, const struct value *row,
               struct row_style style)
{
    if (!row) {
        writer_null(writer);
        return;
    }
    struct nest map = writer_map(writer);
    size_t count = style.key_only ? schema->key_count : schema->column_count;
    for (size_t i = 0; i < count; i++) {
        size_t at = style.key_only ? schema->key[i] : i;
        style.cell(&map, schema->columns[at].name, &schema->columns[at], &row[at]);
    }
    nest_end(&map);
}
