#include <signal.h>
#include <sys/resource.h>

#include "rig.h"

static void only_confirmed_events_are_read(void **state)
{
    assert_refused(open_at(JOURNAL_FROM_START, 0), ERROR_MISSING, "no journal");
    assert_ok(restart(false));
    struct journal_reader *reader = open_at(JOURNAL_FROM_START, 0);
    append(1, 3);
    commit();
    assert_false(journal_has_unconfirmed(rig.dir));
    append(4, 3000);
    assert_ok(rig.ops->sync(rig.writer, NULL, &rig.mark, &rig.err));
    assert_true(journal_has_unconfirmed(rig.dir));
    assert_string_equal(ids_of(reader), "1-3");
    assert_string_equal(ids_closing(journal_reader_open(rig.dir, (struct journal_start){0},
                                                        buffer_span(&rig.mark), &rig.err)),
                        "1-3000");
    assert_ok(restart(false));
    assert_string_equal(ids_closing(reader), "4-3000");
    assert_int_equal(stat_of(segment_path(1)).st_mode & 0777, 0600);
}

static void what_no_mark_covers_is_cut(void **state)
{
    rig.options.max_bytes = 1 << 20;
    assert_ok(restart(false));
    append(1, 5);
    commit();
    struct journal_reader *reader = open_at(JOURNAL_FROM_START, 0);
    assert_string_equal(ids_of(reader), "1-5");
    off_t size = stat_of(segment_path(1)).st_size;

    append(5000, 7000);
    assert_ok(rig.ops->rollback(rig.writer, &rig.err));
    assert_int_equal(stat_of(segment_path(1)).st_size, size);
    append(6, 7);
    commit();

    struct buffer lost = {0};
    append(5000, 7000);
    assert_ok(rig.ops->sync(rig.writer, NULL, &lost, &rig.err));
    buffer_free(&lost);
    assert_ok(restart(false));
    append(8, 9);
    assert_int_equal(commit().last, 9);

    flip(segment_path(8), stat_of(segment_path(8)).st_size + 3);
    assert_ok(restart(false));
    append(10, 10);
    assert_int_equal(commit().version, 100);
    assert_string_equal(ids_closing(reader), "6-10");
}

static void every_field_comes_back(void **state)
{
    struct provenance from = {"mysql", "uuid:7", "uuid:7", "log.000002", 157, 9};
    struct value before[] = {value_int(-1), {.kind = VALUE_ABSENT}};
    struct value after[] = {value_int(-1), value_bytes("a\0b", 3)};
    static const int64_t asked[] = {50, 50, 20, 20, 21, 60, 61};
    static const int64_t given[] = {50, 50, 51, 51, 52, 60, 61};
    assert_ok(restart(false));
    for (enum event_op op = 0; op < EVENT_OP_COUNT; op++) {
        struct event event = {op,
                              NOTICE_CASCADE,
                              0,
                              0,
                              asked[op],
                              8,
                              77,
                              &from,
                              rig.schema,
                              before,
                              after,
                              true,
                              {"old", "name"},
                              (size_t[]){SIZE_MAX, 0},
                              "why",
                              (const char *[]){NULL, "was"}};
        assert_ok(rig.ops->append(rig.writer, &event, (struct span){0}, &rig.err));
    }
    uint64_t id = commit().id;
    struct journal_reader *reader = open_at(JOURNAL_FROM_START, 0);
    const struct event *event = NULL;
    for (enum event_op op = 0; op < EVENT_OP_COUNT; op++) {
        assert_ok(journal_read(reader, &event, &rig.err));
        assert_true(event->op == op && event->journal_id == id && event->sequence == op + 1);
        assert_int_equal(event->version, given[op]);
        assert_true(event->transaction == 8 && event->committed_us == 77 && event->derived);
        assert_true(event->provenance->offset == 157 && event->provenance->server_id == 9);
        assert_string_equal(event->provenance->transaction, "uuid:7");
        assert_string_equal(event->provenance->file, "log.000002");
        assert_true(schema_equal(event->schema, rig.schema));
        assert_true(op < EVENT_UPDATE ? !event->before
                                      : value_equal(event->before + 1, before + 1));
        assert_true(op == EVENT_DELETE ? !event->after : value_equal(event->after + 1, after + 1));
    }
    assert_true(event->notice == NOTICE_CASCADE && event->origins[0] == SIZE_MAX);
    assert_null(event->former_names[0]);
    assert_string_equal(event->former_names[1], "was");
    assert_string_equal(event->former.table, "name");
    assert_string_equal(event->text, "why");
    journal_reader_close(reader);
}

static void a_start_is_found(void **state)
{
    rig.options.max_bytes = 1 << 20;
    assert_ok(restart(false));
    append(1, 2000);
    commit();
    for (int64_t id = 1; id <= 2000; id += 111) {
        struct journal_reader *readers[] = {open_at(JOURNAL_FROM_SEQUENCE, id),
                                            open_at(JOURNAL_FROM_VERSION, 10 * id - 9),
                                            open_at(JOURNAL_FROM_TIME, 1000 * id)};
        for (size_t i = 0; i < COUNT_OF(readers); i++) {
            assert_int_equal(journal_reader_passed(readers[i]), id - 1);
            assert_string_equal(ids_closing(readers[i]),
                                arena_printf(&rig.arena, "%d-2000", (int)id));
        }
    }
    struct journal_reader *end = open_at(JOURNAL_FROM_END, 0);
    struct journal_reader *future = open_at(JOURNAL_FROM_VERSION, 20030);
    journal_reader_wait(end, INT32_MAX, NULL);
    append(2001, 2004);
    commit();
    journal_reader_wait(end, INT32_MAX, NULL);
    assert_string_equal(ids_of(end), "2001-2004");
    struct time_limit limit;
    time_limit_open(&limit, NULL, 1);
    journal_reader_wait(end, INT32_MAX, limit.stop);
    time_limit_close(&limit);
    journal_reader_close(end);
    assert_string_equal(ids_closing(future), "2003-2004");
}

static void starts_are_parsed(void **state)
{
    static const char *const noon[] = {"2020-02-29T12:00:00Z", "2020-02-29 12:00",
                                       "2020-02-29T13:30:00.000+01:30", "2020-02-29T07:00-0500"};
    static const char *const bad[] = {"",
                                      "-1",
                                      "9223372036854775808",
                                      "2021-02-29",
                                      "2020-01-01T",
                                      "2020-01-01T24:00",
                                      "2020-01-01T10:00+1",
                                      "now"};
    struct journal_start start;
    for (size_t i = 0; i < COUNT_OF(noon); i++) {
        assert_ok(journal_start_parse(noon[i], &start, &rig.err));
        assert_true(start.from == JOURNAL_FROM_TIME && start.value == 1582977600000000);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(journal_start_parse(bad[i], &start, &rig.err), ERROR_USAGE, "no place");
    assert_ok(journal_start_parse("2020", &start, &rig.err));
    assert_true(start.from == JOURNAL_FROM_VERSION && start.value == 2020);
}

static void all_damage_is_named(void **state)
{
    assert_ok(restart(false));
    append(1, 1);
    commit();
    append(2, 2);
    commit();
    assert_ok(restart(false));
    append(3, 4);
    commit();
    const char *path = segment_path(1);
    off_t size = stat_of(path).st_size;
    for (off_t offset = 0; offset < size; offset++) {
        flip(path, offset);
        assert_non_null(strchr(all_ids(), '!'));
        assert_refused(false, ERROR_DATA, "00001.segment is damaged at offset");
        assert_non_null(strstr(rig.err.hint, "--from 21"));
        assert_string_equal(ids_closing(open_at(JOURNAL_FROM_VERSION, 21)), "3-4");
        flip(path, offset);
    }
    while (size-- > 0) {
        assert_int_equal(truncate(path, size), 0);
        assert_non_null(strchr(all_ids(), '!'));
    }
}

static void a_missing_journal_is_refused(void **state)
{
    assert_ok(restart(false));
    append(1, 5);
    uint64_t id = commit().id;
    struct journal_reader *reader = open_at(JOURNAL_FROM_END, 0);
    assert_refused(journal_remove(rig.dir, "shop", &rig.err), ERROR_BUSY, "holds");
    assert_refused(journal_claim(rig.dir, "crm", &rig.err), ERROR_SETUP, "stream \"shop\"");
    assert_int_equal(truncate(segment_path(1), 100), 0);
    assert_refused(restart(false), ERROR_GAP, "cut short at offset 100");
    assert_int_equal(unlink(segment_path(1)), 0);
    assert_refused(restart(false), ERROR_GAP, "is missing");

    assert_ok(restart(true));
    append(1, 2);
    struct journal_state anew = commit();
    assert_true(anew.id != id && anew.last == 2 && anew.version == 52);
    assert_string_equal(ids_closing(reader), "!");
    assert_refused(false, ERROR_GAP, "replaced");
}

static void a_folder_with_other_files_is_refused(void **state)
{
    FILE *notes = fopen(path_of(FILE_PATCH), "w");
    assert_true(fputs("someone's notes", notes) >= 0 && fclose(notes) == 0);
    assert_refused(restart(false), ERROR_SETUP, "is not a journal's file");
    assert_int_equal(unlink(path_of(FILE_PATCH)), 0);
}

static void delivered_events_may_be_missing(void **state)
{
    rig.options.output_count = 2;
    assert_ok(restart(false));
    append(1, 5);
    commit();
    deliver("fast", 5);
    commit();
    assert_int_equal(rename(segment_path(1), path_of("away")), 0);
    assert_refused(restart(false), ERROR_GAP, "is missing");
    assert_non_null(strstr(rig.err.detail, "\"slow\""));
    assert_int_equal(rename(path_of("away"), segment_path(1)), 0);
    assert_ok(restart(false));
    deliver("slow", 5);
    commit();

    stop_writer();
    assert_ok(journal_remove(rig.dir, "shop", &rig.err));
    assert_ok(restart(false));
    append(6, 7);
    assert_int_equal(commit().outputs[0].pending_events, 2);
    assert_string_equal(all_ids(), "6-7");

    assert_ok(restart(false));
    append(8, 9);
    commit();
    assert_int_equal(unlink(segment_path(6)), 0);
    assert_refused(restart(false), ERROR_GAP, "00006.segment is missing");
}

static void confirmed_events_outlive_their_mark_and_head(void **state)
{
    struct buffer old = {0};
    assert_ok(restart(false));
    append(1, 2);
    assert_ok(rig.ops->sync(rig.writer, NULL, &old, &rig.err));
    append(3, 4);
    commit();
    flip(path_of(FILE_HEAD), 20);
    assert_string_equal(all_ids(), "!");
    assert_ok(restart(false));
    buffer_free(&rig.mark);
    rig.mark = old;
    assert_ok(restart(false));
    append(3, 5);
    commit();
    assert_string_equal(all_ids(), "1-4 3-5");
}

static void a_failed_write_loses_nothing_that_was_marked(void **state)
{
    assert_ok(restart(false));
    append(1, 5);
    commit();
    struct rlimit before;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, before.rlim_max});
    bool appended = try_append(6, 5000);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_refused(appended, ERROR_RETRY, "cannot write");
    assert_refused(rig.ops->sync(rig.writer, NULL, &rig.mark, &rig.err), ERROR_RETRY, "has failed");
    assert_ok(restart(false));
    append(6, 8);
    commit();
    assert_string_equal(all_ids(), "1-8");

    assert_int_equal(unlink(segment_path(6)), 0);
    append(9, 9);
    assert_refused(rig.ops->sync(rig.writer, NULL, &rig.mark, &rig.err), ERROR_RETRY, "removed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(only_confirmed_events_are_read),
        RIG_TEST(what_no_mark_covers_is_cut),
        RIG_TEST(every_field_comes_back),
        RIG_TEST(a_start_is_found),
        cmocka_unit_test(starts_are_parsed),
        RIG_TEST(all_damage_is_named),
        RIG_TEST(a_missing_journal_is_refused),
        RIG_TEST(a_folder_with_other_files_is_refused),
        RIG_TEST(delivered_events_may_be_missing),
        RIG_TEST(confirmed_events_outlive_their_mark_and_head),
        RIG_TEST(a_failed_write_loses_nothing_that_was_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
