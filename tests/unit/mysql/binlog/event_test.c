#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "captured_events.h"

static struct arena arena;
static struct error err;

static int free_arena(void **state)
{
    arena_free(&arena);
    return 0;
}

static const uint8_t uuid[] = {0x11, 0x11, 0x11, 0x11, 0x22, 0x22, 0x33, 0x33,
                               0x44, 0x44, 0xff, 0xfe, 0xfd, 0xfc, 0x80, 0x00};

static struct binlog_format format = {.checksums = true};

static struct event parsed(const char *hex)
{
    struct event event;
    assert_true(event_parse(&format, from_hex(&arena, hex), &event, &err));
    return event;
}

static void assert_span(struct span span, const char *text)
{
    assert_string_equal(arena_copy(&arena, span.bytes, span.size), text);
}

/* Runs the decoder for the event's type on the first `size` bytes of its body. */
static bool decodes_cut(struct event event, size_t size)
{
    uint8_t *cut = exact_copy(event.body.next, size);
    event.body = (struct cursor){cut, size};
    bool ok = false;
    if (event.type == EVENT_QUERY || event.type == EVENT_EXECUTE_LOAD)
        ok = event_query(&format, &event, &(struct query_event){0}, &err);
    else if (event.type == EVENT_GTID || event.type == EVENT_TAGGED_GTID)
        ok = event_gtid(&event, &(struct gtid_event){0}, &err);
    else
        ok = event_place(&event, &(struct place_event){0}, &err);
    free(cut);
    return ok;
}

static void assert_needs(struct event event, size_t needed)
{
    for (size_t size = 0; size <= event.body.left; size++)
        assert_int_equal(decodes_cut(event, size), size >= needed);
}

static void format_events_give_the_version(void **state)
{
    const char *const events[] = {format_5_7, format_8_0, format_8_4, format_in_use, format_9_6};
    const unsigned versions[] = {50720, 80033, 80402, 80402, 90600};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        format = (struct binlog_format){0};
        assert_int_equal(parsed(events[i]).type, EVENT_FORMAT);
        assert_int_equal(format.server_version, versions[i]);
        assert_true(format.checksums);
        assert_false(format.mariadb);
        assert_int_equal(format.post_header_sizes[EVENT_QUERY], 13);
        assert_int_equal(format.post_header_sizes[EVENT_WRITE_ROWS], 10);
    }
}

static void assert_place(const char *hex, const char *file, uint64_t offset)
{
    struct event event = parsed(hex);
    struct place_event place;
    assert_true(event_place(&event, &place, &err));
    assert_span(place.file, file);
    assert_int_equal(place.offset, offset);
}

static void checksums_can_change_between_files(void **state)
{
    parsed(format_8_4);
    assert_true(parsed(rotate_to_unchecked).flags & EVENT_FLAG_ARTIFICIAL);
    assert_place(rotate_to_unchecked, "binlog.000002", 4);
    parsed(format_unchecked);
    assert_false(format.checksums);
    assert_int_equal(parsed(xid_unchecked).body.left, 8);
    assert_place(rotate_to_checked, "binlog.000003", 4);
    parsed(format_8_4);
    assert_true(format.checksums);
}

static void heartbeats_and_rotations_give_a_place(void **state)
{
    parsed(format_8_4);
    assert_place(heartbeat_v1, "binlog.000003", 377);
    assert_place(heartbeat_v2, "binlog.000003", 377);
    assert_needs(parsed(heartbeat_v1), 1);
    assert_needs(parsed(heartbeat_v2), 20);
    assert_needs(parsed(rotate_to_unchecked), 9);
}

static void cut_and_altered_events_are_refused(void **state)
{
    const char *const events[] = {format_5_7, format_9_6, gtid_tagged, alter_9_6, heartbeat_v2};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct span whole = from_hex(&arena, events[i]);
        struct event event;
        for (size_t at = 0; at < whole.size; at++) {
            format = (struct binlog_format){.checksums = true};
            uint8_t *bytes = exact_copy(whole.bytes, at);
            assert_false(event_parse(&format, (struct span){bytes, at}, &event, &err));
            free(bytes);

            bytes = exact_copy(whole.bytes, whole.size);
            bytes[at] ^= 0x10;
            assert_false(event_parse(&format, (struct span){bytes, whole.size}, &event, &err));
            assert_int_equal(err.kind, ERROR_DATA);
            free(bytes);
        }
    }
}

static void a_short_event_with_a_true_size_is_refused(void **state)
{
    const char *const events[] = {format_8_4, gtid_8_0};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        for (size_t size = EVENT_HEADER_BYTES; size < 77; size++) {
            format = (struct binlog_format){.checksums = true};
            uint8_t *bytes = exact_copy(from_hex(&arena, events[i]).bytes, size);
            bytes[9] = (uint8_t)size;
            assert_false(
                event_parse(&format, (struct span){bytes, size}, &(struct event){0}, &err));
            free(bytes);
        }
    }
}

static void assert_gtid(const char *hex, const char *tag, uint64_t number, int64_t commit_us)
{
    struct event event = parsed(hex);
    struct gtid_event out;
    assert_true(event_gtid(&event, &out, &err));
    assert_false(out.anonymous);
    assert_memory_equal(out.gtid.uuid, uuid, sizeof uuid);
    assert_string_equal(out.gtid.tag, tag);
    assert_int_equal(out.gtid.number, number);
    assert_int_equal(out.commit_us, commit_us);
}

static void gtid_events_give_the_id_and_the_original_time(void **state)
{
    parsed(format_8_4);
    assert_gtid(gtid_5_7, "", 300, 0);
    assert_gtid(gtid_8_0, "", 300, 1798205258571736);
    assert_gtid(gtid_replicated, "", 5, 1500000000123456);
    assert_gtid(gtid_tagged, "my_tag1", 70000, 1798205258946564);
    assert_gtid(gtid_tagged_replicated, "abcdefghijklmnopqrstuvwxyz_01234", GTID_MAX_NUMBER,
                1500000000123456);
}

static void cut_gtid_events_are_refused(void **state)
{
    parsed(format_8_4);
    struct event event = parsed(gtid_replicated);
    for (size_t size = 0; size <= event.body.left; size++) /* 5.6 ends at 25, and 5.7 at 42. */
        assert_int_equal(decodes_cut(event, size), size == 25 || size == 42 || size >= 56);
    event = parsed(gtid_tagged_replicated);
    assert_needs(event, event.body.left);

    uint8_t *body = arena_copy(&arena, event.body.next, event.body.left);
    event.body.next = body;
    for (size_t size = 2; size < 91; size++) { /* The times end at 91. */
        body[1] = (uint8_t)(2 * size);
        assert_false(decodes_cut(event, size));
    }
}

static void only_an_anonymous_gtid_has_no_number(void **state)
{
    uint8_t body[42] = {0};
    struct event event = {.type = EVENT_ANONYMOUS_GTID, .body = {body, sizeof body}};
    struct gtid_event out;
    assert_true(event_gtid(&event, &out, &err));
    assert_true(out.anonymous);
    event.type = EVENT_GTID;
    assert_false(event_gtid(&event, &out, &err));
}

static struct query_event query_of(const char *format_hex, const char *hex)
{
    parsed(format_hex);
    struct event event = parsed(hex);
    struct query_event query;
    assert_true(event_query(&format, &event, &query, &err));
    assert_needs(event, event.body.left - query.text.size);
    return query;
}

static void assert_wrote_to_app(struct query_event query)
{
    assert_true(query.written_dbs_known);
    assert_int_equal(query.written_dbs.size, sizeof "app");
    assert_memory_equal(query.written_dbs.bytes, "app", sizeof "app");
}

static void query_events_give_their_session(void **state)
{
    struct query_event alters[] = {query_of(format_5_7, alter_5_7),
                                   query_of(format_9_6, alter_9_6)};
    for (size_t i = 0; i < COUNT_OF(alters); i++) {
        assert_span(alters[i].db, "app");
        assert_span(alters[i].text, "ALTER TABLE \"t\" COMMENT 'x'");
        assert_int_equal(alters[i].sql_mode, 4);
        assert_int_equal(alters[i].client_collation, 8);
        assert_int_equal(alters[i].connection_collation, 46);
        assert_int_equal(alters[i].error_code, 0);
        assert_wrote_to_app(alters[i]);
    }
    struct query_event query = query_of(format_8_4, begin_8_4);
    assert_span(query.db, "");
    assert_span(query.text, "BEGIN");
    assert_false(query.written_dbs_known);

    assert_wrote_to_app(query_of(format_8_0, create_view_8_0));
    query = query_of(format_8_4, load_data_8_4);
    assert_memory_equal(query.text.bytes, "LOAD DATA", strlen("LOAD DATA"));
    assert_wrote_to_app(query);
}

static bool decodes_status(const char *status, size_t size, struct query_event *out)
{
    uint8_t *body = arena_new(&arena, 13 + size + 1, 1);
    body[11] = (uint8_t)size;
    memcpy(body + 13, status, size);
    struct event event = {.type = EVENT_QUERY, .body = {body, 13 + size + 1}};
    return event_query(&format, &event, out, &err);
}

static void odd_status_variables_are_passed_or_refused(void **state)
{
    parsed(format_8_4);
    struct query_event query;
    assert_true(decodes_status("\x0c\xfe", 2, &query)); /* too many databases to list */
    assert_false(query.written_dbs_known);
    assert_true(decodes_status("\x0c\x01", 3, &query)); /* one with no name */
    assert_false(query.written_dbs_known);
    assert_true(decodes_status("\xc8\x01\x02", 3, &query)); /* an unknown variable */
    assert_false(decodes_status("\x0c\x02x", 4, &query));
    assert_false(decodes_status("\x01\x04", 2, &query));
    assert_false(decodes_status("\x05\x09+", 3, &query));
}

static void an_event_over_the_limit_is_not_read(void **state)
{
    struct event event;
    assert_false(event_parse(&format, (struct span){uuid, EVENT_MAX_BYTES + 1}, &event, &err));
    assert_int_equal(err.kind, ERROR_DATA);
    assert_non_null(strstr(err.message, "limit of 1 GB"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_events_give_the_version),
        cmocka_unit_test(checksums_can_change_between_files),
        cmocka_unit_test(heartbeats_and_rotations_give_a_place),
        cmocka_unit_test(cut_and_altered_events_are_refused),
        cmocka_unit_test(a_short_event_with_a_true_size_is_refused),
        cmocka_unit_test(gtid_events_give_the_id_and_the_original_time),
        cmocka_unit_test(cut_gtid_events_are_refused),
        cmocka_unit_test(only_an_anonymous_gtid_has_no_number),
        cmocka_unit_test(query_events_give_their_session),
        cmocka_unit_test(odd_status_variables_are_passed_or_refused),
        cmocka_unit_test(an_event_over_the_limit_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
