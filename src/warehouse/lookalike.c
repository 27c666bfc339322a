#include "warehouse/lookalike.h"

#include <ctype.h>

#include "warehouse/probe.h"

#define REASON "two of its keys may be one text in the warehouse"

/* The others have codes that Unicode lacks, which convert to a question mark. */
static bool converts_whole(const char *charset)
{
    return strncmp(charset, "utf", 3) == 0 || strcmp(charset, "latin1") == 0;
}

/* These have several codes for some characters, though never for an ASCII letter or digit. */
static bool has_twins(const char *charset, const struct value *value)
{
    static const char *const names[] = {"big5", "cp932", "eucjpms", "sjis", "ujis", "armscii8"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(charset, names[i]) != 0)
            continue;
        for (size_t at = 0; at < value->size; at++)
            if (!isalnum(value->bytes[at]))
                return true;
    }
    return false;
}

static bool is_ambiguous(const struct column *column, const struct value *value)
{
    /* An empty label reads as an invalid ENUM value, or a SET with no member, does. */
    if (column->label_count && !value->size)
        return true;
    if (column->charset && has_twins(column->charset, value))
        return true;
    return value->size && (memchr(value->bytes, 0, value->size) ||
                           memmem(value->bytes, value->size, "\xe2\x90\x80", 3) ||
                           (memchr(value->bytes, '?', value->size) && column->charset &&
                            !converts_whole(column->charset)));
}

bool lookalike_possible(const struct layout *layout, const struct value *row)
{
    const struct schema *schema = layout->schema;
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct column *column = &schema->columns[schema->key[i]];
        if (column->type == TYPE_TEXT && !column->verbatim &&
            is_ambiguous(column, &row[schema->key[i]]))
            return true;
    }
    return false;
}

bool lookalike_caused_copy(const struct table *table)
{
    return table->reason && strstr(table->reason, REASON);
}

bool lookalike_check(struct sink_conn *conn, uint32_t table_id, const struct layout *layout,
                     const char *relation, struct span key, struct error *err)
{
    const struct change *held = changes_find(&conn->changes, table_id, key);
    if (held)
        return held->op == 'd' || error_set(err, ERROR_STALE, REASON);
    if (!conn->trusts_keys)
        probe_send(conn, table_id, layout, relation, "_tailrace.stale('" REASON "')", key);
    return true;
}
