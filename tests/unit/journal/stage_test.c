#include "rig.h"

static void drop_the_second(void *context, const struct value **row)
{
    if ((*row)[0].integer == 2)
        *row = NULL;
}

static void a_large_range_becomes_a_segment(void **state)
{
    assert_ok(restart(false));
    stage(7, 10, 12001, 12003);
    stage(7, 2, 4, 12000);
    stage(7, 3, 1, 0);
    stage(7, 0, 2, 3);
    assert_ok(rig.ops->stage_finish(rig.journal, 7, &rig.err));
    append(1, 1);
    commit();
    assert_ok(adopt(7, NULL));
    assert_ok(rig.ops->rollback(rig.writer, &rig.err));
    assert_ok(adopt(7, NULL));
    assert_ok(restart(false));
    assert_ok(adopt(7, NULL));
    append(12004, 12004);
    commit();
    assert_int_equal(stat_of(segment_path(4)).st_nlink, 2);
    assert_ok(rig.ops->sweep(rig.writer, NULL, 0, &rig.err));
    assert_int_equal(stat_of(segment_path(4)).st_nlink, 1);
    assert_ok(restart(false));
    assert_string_equal(all_ids(), "1-12004");

    struct journal_reader *reader = open_at(JOURNAL_FROM_SEQUENCE, 2);
    for (int i = 2; i <= 12003; i++) {
        const struct event *event = NULL;
        assert_ok(journal_read(reader, &event, &rig.err));
        assert_true(event->op == EVENT_COPIED && event->version == 11 && event->transaction == 5);
        assert_string_equal(event->provenance->position, "uuid:1-9");
    }
    journal_reader_close(reader);
}

static void a_copy_goes_on_from_its_ranges(void **state)
{
    assert_ok(restart(false));
    stage(1, 0, 1, 3);
    stage(1, 1, 90, 95);
    stage(11, 0, 50, 50);
    assert_refused(adopt(1, NULL), ERROR_STALE, "lacks");
    assert_ok(rig.ops->stage_finish(rig.journal, 1, &rig.err));
    assert_refused(rig.ops->stage_resume(rig.journal, 1, (uint64_t[]){0, 1, 2}, 3, &rig.err),
                   ERROR_STALE, "only 2 of its 3");
    assert_ok(rig.ops->stage_resume(rig.journal, 1, (uint64_t[]){0}, 1, &rig.err));
    stage(1, 2, 4, 5);
    assert_ok(rig.ops->stage_finish(rig.journal, 1, &rig.err));
    assert_ok(rig.ops->stage_finish(rig.journal, 11, &rig.err));
    assert_ok(rig.ops->stage_finish(rig.journal, 12, &rig.err));
    assert_ok(adopt(1, drop_the_second));
    assert_ok(rig.ops->sweep(rig.writer, (uint64_t[]){11, 12}, 2, &rig.err));
    assert_refused(adopt(1, NULL), ERROR_STALE, "lacks");
    assert_ok(adopt(11, NULL) && adopt(12, NULL));
    commit();
    assert_string_equal(all_ids(), "1-1 3-5 50-50");

    assert_int_equal(truncate(path_of("copy-11-00000000000000000000.rows"), 4096), 0);
    assert_refused(adopt(11, NULL), ERROR_STALE, "cut short");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_large_range_becomes_a_segment),
        RIG_TEST(a_copy_goes_on_from_its_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
