/* The part of a mark that reports read. What follows it is the journal's own. */
#include "model/journal.h"

#include "base/mem.h"
#include "model/pack.h"

void journal_state_pack(const struct journal_state *state, struct buffer *out)
{
    msgpack_packer packer = pack_into(out);
    msgpack_pack_array(&packer, 9);
    msgpack_pack_uint64(&packer, state->id);
    msgpack_pack_uint64(&packer, state->first);
    msgpack_pack_uint64(&packer, state->last);
    msgpack_pack_int64(&packer, state->version);
    msgpack_pack_uint64(&packer, state->bytes);
    msgpack_pack_uint64(&packer, state->max_bytes);
    msgpack_pack_uint64(&packer, state->full);
    pack_text(&packer, state->position);
    msgpack_pack_array(&packer, state->output_count);
    for (size_t i = 0; i < state->output_count; i++) {
        const struct output_state *output = &state->outputs[i];
        msgpack_pack_array(&packer, 6);
        pack_text(&packer, output->name);
        msgpack_pack_uint64(&packer, output->delivered);
        msgpack_pack_uint64(&packer, output->pending_events);
        msgpack_pack_uint64(&packer, output->pending_bytes);
        msgpack_pack_int64(&packer, output->pending_since_us);
        pack_text(&packer, output->error);
    }
}

static void unpack_output(struct fields fields, struct arena *arena, struct output_state *out)
{
    out->name = fields_text(&fields, arena);
    out->delivered = fields_unsigned(&fields, INT64_MAX);
    out->pending_events = fields_unsigned(&fields, INT64_MAX);
    out->pending_bytes = fields_unsigned(&fields, INT64_MAX);
    out->pending_since_us = fields_signed(&fields);
    out->error = fields_optional_text(&fields, arena);
}

bool journal_state_unpack(struct span mark, struct arena *arena, struct journal_state *out,
                          struct error *err)
{
    msgpack_zone *zone = mem_check(msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE));
    struct cursor in = {mark.bytes, mark.size};
    bool ok = false;
    struct fields fields = fields_open(&in, zone, &ok);
    *out = (struct journal_state){.id = fields_unsigned(&fields, UINT64_MAX)};
    out->first = fields_unsigned(&fields, INT64_MAX);
    out->last = fields_unsigned(&fields, INT64_MAX);
    out->version = fields_signed(&fields);
    out->bytes = fields_unsigned(&fields, UINT64_MAX);
    out->max_bytes = fields_unsigned(&fields, UINT64_MAX);
    out->full = fields_unsigned(&fields, 1);
    out->position = fields_optional_text(&fields, arena);
    struct fields outputs = fields_array(&fields);
    out->output_count = outputs.left;
    out->outputs = arena_new(arena, outputs.left, sizeof *out->outputs);
    for (size_t i = 0; i < out->output_count; i++)
        unpack_output(fields_array(&outputs), arena, &out->outputs[i]);
    msgpack_zone_free(zone);
    return ok || error_set(err, ERROR_DATA, "the checkpoint's mark of the journal is damaged");
}
