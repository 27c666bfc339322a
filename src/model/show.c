#include "model/show.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/mem.h"

json_t *show_string(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string)
        return string;
    char *ascii = mem_strdup(text);
    for (char *next = ascii; *next; next++)
        if ((unsigned char)*next >= 0x80)
            *next = '?';
    string = mem_check(json_string(ascii));
    free(ascii);
    return string;
}

const char *show_table_name(struct arena *arena, struct table_name name)
{
    return arena_printf(arena, "%s.%s", name.db, name.table);
}

const char *show_duration(struct arena *arena, int64_t seconds)
{
    int64_t minutes = seconds / 60;
    int64_t hours = minutes / 60;
    if (hours >= 24)
        return arena_printf(arena, "%" PRId64 "d %" PRId64 "h", hours / 24, hours % 24);
    if (hours > 0)
        return arena_printf(arena, "%" PRId64 "h %" PRId64 "m", hours, minutes % 60);
    if (minutes > 0)
        return arena_printf(arena, "%" PRId64 "m %" PRId64 "s", minutes, seconds % 60);
    return arena_printf(arena, "%" PRId64 "s", seconds);
}

const char *show_time(struct arena *arena, int64_t time_us)
{
    time_t seconds = (time_t)(time_us / 1000000);
    struct tm parts;
    char text[32] = "";
    (void)strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &parts));
    return arena_strdup(arena, text);
}

const char *show_size(struct arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (bytes < 1024)
        return arena_printf(arena, "%u bytes", (unsigned)bytes);
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    return arena_printf(arena, "%.1f %s", amount, units[unit]);
}

const char *show_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
