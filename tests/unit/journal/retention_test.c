#include "journal/backlog.h"
#include "rig.h"

static bool has_room(void)
{
    bool room = false;
    assert_ok(rig.ops->make_room(rig.writer, &room, &rig.err));
    return room;
}

static void the_slowest_output_holds_a_full_journal(void **state)
{
    rig.options.max_bytes = 100000;
    rig.options.output_count = 2;
    assert_ok(restart(false));
    append(1, 1000);
    commit();
    deliver("fast", 1000);
    assert_false(has_room());
    struct journal_state full = commit();
    assert_true(full.full && full.first == 1 && full.bytes > 100000);
    assert_true(full.outputs[0].pending_events == 1000 &&
                full.outputs[0].pending_bytes == full.bytes && full.outputs[0].pending_since_us);
    assert_true(!full.outputs[1].pending_events && !full.outputs[1].pending_since_us);
    assert_ok(restart(false));
    assert_int_equal(commit().outputs[0].pending_since_us, full.outputs[0].pending_since_us);

    deliver("slow", 100);
    assert_false(has_room());
    assert_in_range(commit().first, 2, 101);
    deliver("slow", 1000);
    assert_true(has_room());
    struct journal_state eased = commit();
    assert_true(!eased.full && eased.bytes < 100000 && eased.bytes > 80000);
    assert_string_equal(all_ids(), arena_printf(&rig.arena, "%d-1000", (int)eased.first));
    assert_refused(open_at(JOURNAL_FROM_VERSION, 10), ERROR_GAP, "no longer has");
    assert_refused(journal_cursor_move(rig.dir, "slow", eased.id, 1, &rig.err), ERROR_GAP,
                   "expired");
}

static void old_events_expire_unless_an_output_needs_them(void **state)
{
    rig.options.keep_ms = 0;
    rig.options.output_count = 2;
    assert_ok(restart(false));
    append(1, 5);
    commit();
    deliver("slow", 5);
    deliver("fast", 1);
    assert_true(has_room());
    assert_string_equal(all_ids(), "1-5");

    rig.options.output_count = 1;
    assert_ok(restart(false));
    assert_true(has_room());
    assert_int_equal(commit().bytes, 0);
    assert_ok(restart(false));
    append(6, 7);
    assert_ok(rig.ops->sync(rig.writer, NULL, &rig.mark, &rig.err));
    assert_true(has_room());
    commit();
    assert_string_equal(all_ids(), "6-7");

    struct journal_cursor *removed = journal_cursor_open(rig.dir, "fast", &rig.err);
    struct journal_cursor *added = journal_cursor_open(rig.dir, "new", &rig.err);
    assert_refused(journal_cursor_read(removed, &rig.err), ERROR_GAP, "events 2 to 5 have expired");
    assert_string_equal(ids_closing(journal_cursor_read(added, &rig.err)), "6-7");
    journal_cursor_close(removed);
    journal_cursor_close(added);
}

static void a_move_wins_over_a_running_sender(void **state)
{
    rig.options.output_count = 1;
    assert_ok(restart(false));
    append(1, 9);
    uint64_t id = commit().id;
    uint64_t delivered = 0;
    struct journal_cursor *cursor = journal_cursor_open(rig.dir, "slow", &rig.err);
    assert_refused(journal_cursor_open(rig.dir, "slow", &rig.err), ERROR_BUSY, "holds");
    assert_ok(journal_cursor_store(cursor, 6, &rig.err));
    assert_false(journal_cursor_moved(cursor));

    assert_ok(journal_cursor_move(rig.dir, "slow", id, 2, &rig.err));
    assert_ok(journal_cursor_store(cursor, 9, &rig.err));
    assert_true(journal_cursor_moved(cursor));
    assert_ok(journal_cursor_peek(rig.dir, "slow", &delivered, &rig.err));
    assert_int_equal(delivered, 2);
    assert_string_equal(ids_closing(journal_cursor_read(cursor, &rig.err)), "3-9");
    assert_false(journal_cursor_moved(cursor));
    assert_ok(journal_cursor_store(cursor, 8, &rig.err));

    journal_cursor_set_trouble(cursor, "it is away");
    struct journal_state seen;
    assert_ok(journal_inspect(rig.dir, &rig.arena, &seen, &rig.err));
    assert_true(seen.output_count == 1 && seen.outputs[0].pending_events == 1);
    assert_string_equal(commit().outputs[0].error, "it is away");
    journal_cursor_set_trouble(cursor, NULL);
    assert_null(commit().outputs[0].error);
    journal_cursor_close(cursor);

    flip(path_of("output-slow.cursor"), 512 + 14);
    assert_ok(restart(false));
    assert_int_equal(commit().outputs[0].delivered, 0);
}

static void a_stuck_output_keeps_its_waypoint(void **state)
{
    static struct backlog backlog;
    struct output_state stuck = {.delivered = 44};
    for (uint64_t i = 0; i < 10 * BACKLOG_WAYPOINTS; i++)
        backlog_add(&backlog, (struct waypoint){10 * i + 1, i, (int64_t)i}, &stuck, 1);
    assert_int_equal(backlog_find(&backlog, 45, (struct waypoint){0}).sequence, 41);
    assert_int_equal(backlog_find(&backlog, 45, (struct waypoint){43}).sequence, 43);
    assert_int_equal(backlog_find(&backlog, UINT64_MAX, (struct waypoint){0}).written_us,
                     10 * BACKLOG_WAYPOINTS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_slowest_output_holds_a_full_journal),
        RIG_TEST(old_events_expire_unless_an_output_needs_them),
        RIG_TEST(a_move_wins_over_a_running_sender),
        cmocka_unit_test(a_stuck_output_keeps_its_waypoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
