#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <zstd.h>

#include "captured_events.h"
#include "mysql/binlog/payload.h"

enum {
    ZSTD = 0,
    NONE = 255,
};

static struct arena arena;
static struct error err;

static int free_arena(void **state)
{
    arena_free(&arena);
    return 0;
}

/* Reads a payload's body to its end, and adds each event's type and body to `seen`. */
static bool read_all(struct payload *payload, struct span body, struct buffer *seen)
{
    uint8_t *copy = exact_copy(body.bytes, body.size);
    struct event event = {.type = EVENT_PAYLOAD, .body = {copy, body.size}};
    bool done = false;
    bool ok = payload_open(payload, &event, &err);
    seen->size = 0;
    while (ok && (ok = payload_next(payload, &event, &done, &err)) && !done) {
        buffer_add_byte(seen, event.type);
        buffer_add(seen, event.body.next, event.body.left);
    }
    free(copy);
    return ok;
}

static void add_field(struct buffer *out, uint8_t type, uint64_t value)
{
    buffer_add(out, (uint8_t[]){type, 9, 254}, 3);
    buffer_add_le(out, value, 8);
}

/* A payload's body, with a field that is not known. */
static struct span wrap(struct span stored, uint64_t compression, uint64_t inflated_size)
{
    struct buffer out = {0};
    add_field(&out, 2, compression);
    add_field(&out, 3, inflated_size);
    add_field(&out, 77, 0);
    add_field(&out, 1, stored.size);
    buffer_add_byte(&out, 0);
    buffer_add(&out, stored.bytes, stored.size);
    struct span body = {arena_copy(&arena, out.bytes, out.size), out.size};
    buffer_free(&out);
    return body;
}

static struct span compressed(struct span plain)
{
    size_t capacity = ZSTD_compressBound(plain.size);
    uint8_t *bytes = arena_alloc(&arena, capacity);
    return (struct span){bytes, ZSTD_compress(bytes, capacity, plain.bytes, plain.size, 1)};
}

static void assert_refused(struct span body, const char *reason)
{
    struct payload *payload = payload_new();
    struct buffer seen = {0};
    assert_false(read_all(payload, body, &seen));
    assert_int_equal(err.kind, ERROR_DATA);
    if (!strstr(err.message, reason))
        fail_msg("refused with: %s", err.message);
    buffer_free(&seen);
    payload_free(payload);
}

static void real_payloads_inflate_and_cut_ones_do_not(void **state)
{
    const char *const events[] = {payload_8_0, payload_9_6};
    const uint8_t types[] = {EVENT_QUERY, EVENT_TABLE_MAP, EVENT_WRITE_ROWS, EVENT_XID};
    struct payload *payload = payload_new();
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct binlog_format format = {.checksums = true};
        struct event outer;
        struct event inner;
        bool done = false;
        assert_true(event_parse(&format, from_hex(&arena, events[i]), &outer, &err));
        for (size_t size = 0; size < outer.body.left; size++)
            assert_refused((struct span){outer.body.next, size}, "compressed transaction");

        assert_true(payload_open(payload, &outer, &err));
        for (size_t j = 0; j < COUNT_OF(types); j++) {
            assert_true(payload_next(payload, &inner, &done, &err));
            assert_false(done);
            assert_int_equal(inner.type, types[j]);
            if (inner.type == EVENT_WRITE_ROWS)
                for (size_t back = 1; back <= 300000; back++)
                    assert_int_equal(inner.body.next[inner.body.left - back], 'a');
        }
        assert_true(payload_next(payload, &inner, &done, &err));
        assert_true(done);
    }
    payload_free(payload);
}

static void events_of_all_sizes_survive_each_way_of_storing(void **state)
{
    struct buffer plain = {0};
    struct buffer expected = {0};
    for (size_t size = 0; size < 1500000; size += size / 4 + 1) {
        uint8_t header[EVENT_HEADER_BYTES] = {[4] = EVENT_WRITE_ROWS};
        buffer_add(&plain, header, 9);
        buffer_add_le(&plain, sizeof header + size, 4);
        buffer_add(&plain, header + 13, 6);
        buffer_add_byte(&expected, EVENT_WRITE_ROWS);
        for (size_t i = 0; i < size; i++)
            buffer_add_byte(&plain, (uint8_t)(size + i % 251));
        buffer_add(&expected, plain.bytes + plain.size - size, size);
    }
    struct buffer two_frames = {0};
    struct span parts[] = {compressed((struct span){plain.bytes, 1000}),
                           compressed((struct span){plain.bytes + 1000, plain.size - 1000})};
    buffer_add(&two_frames, parts[0].bytes, parts[0].size);
    buffer_add(&two_frames, parts[1].bytes, parts[1].size);

    struct span bodies[] = {wrap(compressed(buffer_span(&plain)), ZSTD, plain.size),
                            wrap(buffer_span(&plain), NONE, 0),
                            wrap(buffer_span(&two_frames), ZSTD, plain.size)};
    struct payload *payload = payload_new();
    struct buffer seen = {0};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        assert_true(read_all(payload, bodies[i], &seen));
        assert_int_equal(seen.size, expected.size);
        assert_true(memcmp(seen.bytes, expected.bytes, seen.size) == 0);
    }
    payload_free(payload);
    buffer_free(&seen);
    buffer_free(&two_frames);
    buffer_free(&expected);
    buffer_free(&plain);
}

static void damage_inside_a_sound_wrapper_is_refused(void **state)
{
    struct span xid = from_hex(&arena, xid_unchecked);
    struct span frame = compressed(xid);
    for (size_t size = 0; size < frame.size; size++)
        assert_refused(wrap((struct span){frame.bytes, size}, ZSTD, 0), "cut short");
    for (size_t size = 1; size < xid.size; size++) {
        assert_refused(wrap((struct span){xid.bytes, size}, NONE, 0), "cut short");
        assert_refused(wrap(compressed((struct span){xid.bytes, size}), ZSTD, 0), "cut short");
    }
    assert_refused(wrap(frame, ZSTD, xid.size + 1), "wrong size");
    assert_refused(wrap(frame, ZSTD, xid.size - 1), "past its stated size");
    assert_refused(wrap(frame, 7, 0), "not zstd");
    assert_refused(wrap(xid, ZSTD, 0), "Unknown frame");
    assert_refused(wrap(from_hex(&arena, payload_8_0), NONE, 0), "cannot be part");
    assert_refused(
        wrap((struct span){(uint8_t[EVENT_HEADER_BYTES]){0}, EVENT_HEADER_BYTES}, NONE, 0),
        "damaged header");
}

static void the_limits_hold(void **state)
{
    uint8_t header[EVENT_HEADER_BYTES] = {[12] = 0x41};
    assert_refused(wrap(compressed((struct span){header, sizeof header}), ZSTD, 0), "1 GB");
    const char *frame_with_256_mb_window = "28b52ffd0090010000";
    assert_refused(wrap(from_hex(&arena, frame_with_256_mb_window), ZSTD, 0), "too much memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_payloads_inflate_and_cut_ones_do_not),
        cmocka_unit_test(events_of_all_sizes_survive_each_way_of_storing),
        cmocka_unit_test(damage_inside_a_sound_wrapper_is_refused),
        cmocka_unit_test(the_limits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
