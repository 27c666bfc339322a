/* The packed form is the offset and the server's id, of 8 bytes each, and the NUL-ended strings. */
#include "model/provenance.h"

#include <stdlib.h>

#include "base/cursor.h"

void provenance_pack(const struct provenance *provenance, struct buffer *out)
{
    const char *const texts[] = {provenance->system, provenance->position, provenance->transaction,
                                 provenance->file};
    buffer_add_le(out, provenance->offset, 8);
    buffer_add_le(out, provenance->server_id, 8);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_add(out, texts[i], strlen(texts[i]) + 1);
}

bool provenance_unpack(struct span bytes, struct provenance *out)
{
    struct cursor in = {bytes.bytes, bytes.size};
    return cursor_le(&in, 8, &out->offset) && cursor_le(&in, 8, &out->server_id) &&
           cursor_text(&in, &out->system) && cursor_text(&in, &out->position) &&
           cursor_text(&in, &out->transaction) && cursor_text(&in, &out->file);
}

uint32_t provenance_xid(const struct provenance *provenance)
{
    char *end = NULL;
    unsigned long xid = strtoul(provenance->transaction, &end, 10);
    return *end ? 0 : (uint32_t)xid;
}

struct provenance *provenance_copy(struct arena *arena, const struct provenance *provenance)
{
    struct provenance *copy = arena_copy(arena, provenance, sizeof *copy);
    copy->system = arena_strdup(arena, copy->system);
    copy->position = arena_strdup(arena, copy->position);
    copy->transaction = arena_strdup(arena, copy->transaction);
    copy->file = arena_strdup(arena, copy->file);
    return copy;
}
