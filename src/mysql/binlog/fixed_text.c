#include "mysql/binlog/fixed_text.h"

enum {
    INET6_WORDS = 8,
};

static void spell_uuid(const uint8_t *stored, struct buffer *out)
{
    for (size_t i = 0; i < 16; i += 2) {
        if (i >= 4 && i <= 10)
            buffer_add_byte(out, '-');
        buffer_add_hex(out, stored + i, 2);
    }
}

static void spell_inet4(const uint8_t *stored, struct buffer *out)
{
    buffer_printf(out, "%u.%u.%u.%u", stored[0], stored[1], stored[2], stored[3]);
}

/* Unlike inet_ntop, the server writes "::" for a single zero word too. */
static void spell_inet6(const uint8_t *stored, struct buffer *out)
{
    unsigned words[INET6_WORDS];
    size_t gap_end = 0; /* of the first of the longest runs of zeros */
    size_t gap_size = 0;
    for (size_t i = 0, run = 0; i < INET6_WORDS; i++) {
        words[i] = (unsigned)stored[2 * i] << 8 | stored[2 * i + 1];
        run = words[i] ? 0 : run + 1;
        if (run > gap_size) {
            gap_size = run;
            gap_end = i + 1;
        }
    }
    if (gap_size == gap_end && (gap_size == 6 || (gap_size == 5 && words[5] == 0xffff))) {
        buffer_add_text(out, gap_size == 6 ? "::" : "::ffff:");
        spell_inet4(stored + 12, out);
        return;
    }
    for (size_t i = 0; i < INET6_WORDS; i++) {
        if (i >= gap_end || i < gap_end - gap_size)
            buffer_printf(out, "%s%x", i == 0 || i == gap_end ? "" : ":", words[i]);
        else if (i + 1 == gap_end)
            buffer_add_text(out, "::");
    }
}

static const struct fixed_text types[] = {
    {"uuid", 16, 36, spell_uuid},
    {"inet4", 4, 15, spell_inet4},
    {"inet6", 16, 39, spell_inet6},
};

const struct fixed_text *fixed_text_find(const char *source_type)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].source_type, source_type) == 0)
            return &types[i];
    return NULL;
}
