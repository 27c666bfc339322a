#include "model/prepared.h"

#include <stdlib.h>

#include "base/mem.h"
#include "model/pack.h"

struct prepared *prepared_add(struct prepared **list, const char *id, struct span note)
{
    prepared_remove(prepared_find(list, id));
    struct prepared *prepared = mem_new(1, sizeof *prepared);
    prepared->id = mem_strdup(id);
    buffer_add(&prepared->note, note.bytes, note.size);
    prepared->next = *list;
    *list = prepared;
    return prepared;
}

struct prepared **prepared_find(struct prepared **list, const char *id)
{
    while (*list && strcmp((*list)->id, id) != 0)
        list = &(*list)->next;
    return list;
}

void prepared_remove(struct prepared **link)
{
    struct prepared *prepared = *link;
    if (!prepared)
        return;
    *link = prepared->next;
    free(prepared->id);
    buffer_free(&prepared->note);
    buffer_free(&prepared->changes);
    free(prepared);
}

void prepared_pack(const struct prepared *list, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    for (; list; list = list->next) {
        msgpack_pack_array(&packer, 3);
        pack_text(&packer, list->id);
        pack_span(&packer, buffer_span(&list->note));
        msgpack_pack_uint64(&packer, list->epoch);
    }
}

bool prepared_unpack(struct span bytes, struct prepared **list, struct error *err)
{
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct arena scratch = {0};
    bool ok = true;
    for (struct cursor in = {bytes.bytes, bytes.size}; ok && in.left;) {
        struct fields fields = fields_open(&in, zone, &ok);
        const char *id = fields_text(&fields, &scratch);
        struct prepared *prepared = prepared_add(list, id, fields_span(&fields));
        prepared->epoch = fields_unsigned(&fields, UINT64_MAX);
        prepared->parked = true;
    }
    arena_free(&scratch);
    msgpack_zone_free(zone);
    return ok || error_set(err, ERROR_DATA, "the stored prepared transactions are damaged");
}
