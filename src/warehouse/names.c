#include "warehouse/names.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unicase.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/mem.h"
#include "base/text.h"

enum {
    NAME_MAX_BYTES = 63,
    SUFFIX_BYTES = 12, /* "_cdc" and eight hexadecimal digits */
};

static bool has_reserved_prefix(enum name_kind kind, const char *name)
{
    return text_starts_with(name, kind == NAME_SCHEMA ? "pg_" : "_cdc_");
}

static bool is_reserved(enum name_kind kind, const char *name)
{
    static const struct {
        enum name_kind kind;
        const char *name;
    } reserved[] = {
        {NAME_SCHEMA, "_tailrace"}, {NAME_SCHEMA, "information_schema"},
        {NAME_COLUMN, "tableoid"},  {NAME_COLUMN, "ctid"},
        {NAME_COLUMN, "xmin"},      {NAME_COLUMN, "xmax"},
        {NAME_COLUMN, "cmin"},      {NAME_COLUMN, "cmax"},
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (reserved[i].kind == kind && strcmp(reserved[i].name, name) == 0)
            return true;
    return false;
}

/* Such a name is replaced too, so that no source name can take another's substitute. */
static bool looks_like_substitute(const char *name)
{
    size_t size = strlen(name);
    return size >= SUFFIX_BYTES && text_starts_with(name + size - SUFFIX_BYTES, "_cdc") &&
           strspn(name + size - 8, "0123456789abcdef") == 8;
}

/* As much of `stem` as leaves room for `suffix`, cut between characters. */
static const char *fit(struct arena *arena, const char *stem, const char *suffix)
{
    size_t size = strnlen(stem, NAME_MAX_BYTES - strlen(suffix));
    while (size > 0 && ((unsigned char)stem[size] & 0xc0) == 0x80)
        size--;
    return arena_printf(arena, "%.*s%s", (int)size, stem, suffix);
}

const char *names_substitute(struct arena *arena, enum name_kind kind, const char *name,
                             const char *source)
{
    const char *suffix =
        arena_printf(arena, "_cdc%08x", (unsigned)XXH32(source, strlen(source), 0));
    return fit(arena, has_reserved_prefix(kind, name) ? arena_printf(arena, "x%s", name) : name,
               suffix);
}

const char *names_map(struct arena *arena, enum name_kind kind, const char *name)
{
    if (strlen(name) <= NAME_MAX_BYTES && !has_reserved_prefix(kind, name) &&
        !is_reserved(kind, name) && !looks_like_substitute(name))
        return name;
    return names_substitute(arena, kind, name, name);
}

const char *names_lower(struct arena *arena, const char *name)
{
    size_t size = 0;
    uint8_t *lower =
        mem_check(u8_tolower((const uint8_t *)name, strlen(name), NULL, NULL, NULL, &size));
    const char *copy = arena_copy(arena, lower, size);
    free(lower);
    return copy;
}

const char *names_dropped(struct arena *arena, const char *column, unsigned attempt)
{
    return fit(arena, arena_printf(arena, "_cdc_dropped_%s", column),
               attempt > 1 ? arena_printf(arena, "_%u", attempt) : "");
}

const char *names_quote(struct arena *arena, const char *name)
{
    struct buffer quoted = {0};
    buffer_add_quoted(&quoted, name, '"');
    return arena_take_text(arena, &quoted);
}

const char *names_qualify(struct arena *arena, const char *schema, const char *table)
{
    return arena_printf(arena, "%s.%s", names_quote(arena, schema), names_quote(arena, table));
}
