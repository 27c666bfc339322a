#include "mysql/binlog/payload.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/mem.h"
#include "mysql/binlog/fields.h"

enum {
    FIELD_STORED_SIZE = 1,
    FIELD_COMPRESSION = 2,
    FIELD_INFLATED_SIZE = 3,
    COMPRESSION_ZSTD = 0,
    COMPRESSION_NONE = 255,
    MAX_WINDOW_LOG = 27,
    STEP_BYTES = 128 << 10,
    KEEP_BYTES = 1 << 20,
};

struct payload {
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer stored;
    bool ended; /* `ready` holds all that is left */
    struct cursor ready;
    struct buffer inflated; /* `ready` is its tail, unless the payload is not compressed */
    uint64_t inflated_size; /* so far */
    uint64_t promised_size; /* 0 if not given */
};

struct payload *payload_new(void)
{
    struct payload *payload = mem_new(1, sizeof *payload);
    payload->zstd = mem_check(ZSTD_createDCtx());
    ZSTD_DCtx_setParameter(payload->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return payload;
}

void payload_free(struct payload *payload)
{
    if (!payload)
        return;
    ZSTD_freeDCtx(payload->zstd);
    buffer_free(&payload->inflated);
    free(payload);
}

static bool damaged(const char *why, struct error *err)
{
    return error_set(err, ERROR_DATA, "cannot read a compressed transaction: %s", why);
}

bool payload_open(struct payload *payload, const struct event *event, struct error *err)
{
    struct cursor in = event->body;
    uint64_t fields[FIELD_INFLATED_SIZE + 1] = {[FIELD_COMPRESSION] = COMPRESSION_NONE};
    uint64_t type = 0;
    do {
        struct cursor value = {0};
        if (!field_next(&in, &type, &value) ||
            (type != FIELD_END && type < COUNT_OF(fields) && !field_number(&value, &fields[type])))
            return damaged("its header is damaged", err);
    } while (type != FIELD_END);
    if (fields[FIELD_STORED_SIZE] != in.left)
        return damaged("its size is wrong", err);
    bool compressed = fields[FIELD_COMPRESSION] == COMPRESSION_ZSTD;
    if (!compressed && fields[FIELD_COMPRESSION] != COMPRESSION_NONE) {
        damaged("its compression is not zstd", err);
        return error_hint(err, "Run SET PERSIST binlog_transaction_compression = OFF on the "
                               "source.");
    }
    ZSTD_DCtx_reset(payload->zstd, ZSTD_reset_session_only);
    buffer_clear(&payload->inflated, KEEP_BYTES);
    payload->stored = (ZSTD_inBuffer){in.next, in.left, 0};
    payload->ended = !compressed;
    payload->ready = compressed ? (struct cursor){0} : in;
    payload->inflated_size = 0;
    payload->promised_size = fields[FIELD_INFLATED_SIZE];
    return true;
}

static bool inflate_step(struct payload *payload, struct error *err)
{
    struct buffer *inflated = &payload->inflated;
    if (payload->ready.left && payload->ready.left < inflated->size)
        memmove(inflated->bytes, payload->ready.next, payload->ready.left);
    inflated->size = payload->ready.left;
    buffer_reserve(inflated, STEP_BYTES);

    ZSTD_outBuffer room = {inflated->bytes + inflated->size, STEP_BYTES, 0};
    size_t frame_left = ZSTD_decompressStream(payload->zstd, &room, &payload->stored);
    inflated->size += room.pos;
    payload->inflated_size += room.pos;
    payload->ready = (struct cursor){inflated->bytes, inflated->size};
    if (ZSTD_isError(frame_left))
        return damaged(ZSTD_getErrorName(frame_left), err);
    if (payload->promised_size && payload->inflated_size > payload->promised_size)
        return damaged("it inflates past its stated size", err);
    if (payload->stored.pos < payload->stored.size)
        return true;
    if (frame_left)
        return room.pos || damaged("it is cut short", err);
    payload->ended = true;
    return !payload->promised_size || payload->promised_size == payload->inflated_size ||
           damaged("it inflates to the wrong size", err);
}

/* Readies `size` bytes, or all that are left. Memory follows the bytes that really come. */
static bool make_ready(struct payload *payload, size_t size, struct error *err)
{
    while (payload->ready.left < size && !payload->ended)
        if (!inflate_step(payload, err))
            return false;
    return true;
}

bool payload_next(struct payload *payload, struct event *out, bool *done, struct error *err)
{
    *done = false;
    if (!make_ready(payload, EVENT_HEADER_BYTES, err))
        return false;
    if (!payload->ready.left) {
        *done = true;
        return true;
    }
    if (payload->ready.left < EVENT_HEADER_BYTES)
        return damaged("its last event is cut short", err);
    struct span bytes = {.size = event_size(payload->ready.next)};
    if (bytes.size > EVENT_MAX_BYTES)
        return damaged("an event in it is over the limit of 1 GB", err);
    if (!make_ready(payload, bytes.size, err))
        return false;
    if (!cursor_take(&payload->ready, bytes.size, &bytes.bytes))
        return damaged("its last event is cut short", err);
    struct binlog_format format = {.checksums = false};
    if (!event_parse(&format, bytes, out, err))
        return false;
    return (out->type != EVENT_PAYLOAD && out->type != EVENT_FORMAT) ||
           damaged("it holds an event that cannot be part of a transaction", err);
}
