#include "warehouse/mode.h"

#include <inttypes.h>

#include "model/calendar.h"
#include "warehouse/clause.h"
#include "warehouse/encode.h"

size_t mode_columns(const struct layout *layout, struct mode_column out[MODE_MAX_COLUMNS])
{
    size_t count = 0;
    out[count++] = (struct mode_column){"_cdc_op", "text"};
    out[count++] = (struct mode_column){"_cdc_version", "bigint"};
    if (mode_has_commit_time(layout))
        out[count++] = (struct mode_column){"_cdc_committed_at", "timestamptz"};
    if (mode_of(layout) == MODE_SOFT_DELETE)
        out[count++] = (struct mode_column){"_cdc_deleted", "boolean DEFAULT false"};
    if (mode_of(layout) == MODE_HISTORY) {
        out[count++] = (struct mode_column){"_cdc_valid_from", "timestamptz"};
        out[count++] = (struct mode_column){"_cdc_valid_to", "timestamptz"};
    }
    return count;
}

const char *mode_names(struct arena *arena, const struct layout *layout, const char *prefix)
{
    struct mode_column columns[MODE_MAX_COLUMNS];
    struct buffer sql = {0};
    size_t count = mode_columns(layout, columns);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&sql, "%s%s%s", i ? ", " : "", prefix, columns[i].name);
    return clause_finish(arena, &sql);
}

const char *mode_values(struct arena *arena, const struct layout *layout, const char *op,
                        struct mode_stamp stamp)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "%s, %s", op, stamp.version);
    if (mode_has_commit_time(layout))
        buffer_printf(&sql, ", %s", stamp.committed_at);
    if (mode_of(layout) == MODE_SOFT_DELETE)
        buffer_add_text(&sql, ", false");
    if (mode_of(layout) == MODE_HISTORY)
        buffer_printf(&sql, ", " MODE_TIME("%s") ", NULL", stamp.transaction);
    return clause_finish(arena, &sql);
}

void mode_encode_copied(const struct layout *layout, int64_t version, struct buffer *out)
{
    if (mode_has_commit_time(layout))
        buffer_add_be(out, ENCODE_NULL, 4);
    if (mode_of(layout) == MODE_SOFT_DELETE) {
        buffer_add_be(out, 1, 4);
        buffer_add_byte(out, 0);
    }
    if (mode_of(layout) == MODE_HISTORY) {
        encode_version(version - CALENDAR_2000_US, out);
        buffer_add_be(out, ENCODE_NULL, 4);
    }
}

const char *mode_and_live(const struct layout *layout)
{
    if (mode_of(layout) == MODE_MIRROR)
        return "";
    return mode_of(layout) == MODE_HISTORY ? " AND t._cdc_valid_to IS NULL"
                                           : " AND t._cdc_deleted IS NOT TRUE";
}

const char *mode_dead(const struct layout *layout)
{
    return mode_of(layout) == MODE_HISTORY ? "t._cdc_valid_to IS NOT NULL"
                                           : "t._cdc_deleted IS TRUE";
}

struct mode_stamp mode_stamp_alone(struct arena *arena, int64_t version)
{
    const char *number = arena_printf(arena, "%" PRId64, version);
    return (struct mode_stamp){number, number, "NULL::timestamptz"};
}

const char *mode_end(struct arena *arena, const struct layout *layout, const char *relation,
                     const char *with, struct mode_stamp stamp)
{
    struct buffer sql = {0};
    enum table_mode mode = mode_of(layout);
    buffer_printf(&sql, "%s %s AS t", mode == MODE_MIRROR ? "DELETE FROM" : "UPDATE", relation);
    if (mode == MODE_HISTORY)
        buffer_printf(&sql, " SET _cdc_valid_to = " MODE_TIME("%s") ", _cdc_version = %s - 1",
                      stamp.transaction, stamp.transaction);
    if (mode == MODE_SOFT_DELETE) {
        buffer_printf(&sql, " SET _cdc_deleted = true, _cdc_op = 'd', _cdc_version = %s",
                      stamp.version);
        if (mode_has_commit_time(layout))
            buffer_printf(&sql, ", _cdc_committed_at = %s", stamp.committed_at);
    }
    if (with)
        buffer_printf(&sql, " %s %s", mode == MODE_MIRROR ? "USING" : "FROM", with);
    return clause_finish(arena, &sql);
}
