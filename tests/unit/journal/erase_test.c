#include "journal/erase.h"

#include <signal.h>
#include <sys/resource.h>

#include "rig.h"

struct target {
    int64_t id;
    enum erase_verdict verdict;
};

static enum erase_verdict judge(void *context, const struct event *event)
{
    const struct target *target = context;
    return event_row(event)[0].integer == target->id ? target->verdict : ERASE_NOTHING;
}

static struct erase_counts counts;

static bool erase(int64_t id, enum erase_verdict verdict)
{
    return journal_erase(rig.dir, judge, &(struct target){id, verdict}, &counts, &rig.err);
}

static bool is_on_disk(const char *text)
{
    struct folder folder;
    struct file_names names = {0};
    struct buffer bytes = {0};
    assert_ok(folder_open(&folder, rig.dir, &rig.err) &&
              folder_list(&folder, "", "", &rig.arena, &names, &rig.err));
    for (size_t i = 0; i < names.count; i++) {
        struct file file = {0};
        if (names.items[i][0] != '.')
            assert_ok(file_open(&file, &folder, names.items[i], O_RDONLY, &rig.err) &&
                      file_read(&file, 0, 4 << 20, &bytes, &rig.err));
        file_close(&file);
    }
    bool found = memmem(buffer_text(&bytes), bytes.size, text, strlen(text));
    buffer_free(&bytes);
    folder_close(&folder);
    return found;
}

static void a_row_goes_from_every_file(void **state)
{
    assert_ok(restart(false));
    stage(1, 0, 1, 12000);
    stage(2, 0, 4, 6);
    assert_ok(rig.ops->stage_finish(rig.journal, 1, &rig.err) && adopt(1, NULL));
    append(3, 5);
    commit();
    struct journal_reader *reader = open_at(JOURNAL_FROM_START, 0);
    append(5, 6);
    assert_ok(rig.ops->sync(rig.writer, NULL, &rig.mark, &rig.err));
    assert_true(is_on_disk("note-000005"));

    assert_ok(erase(5, ERASE_EVENT));
    assert_true(counts.events == 3 && counts.staged == 1 && counts.first == 5);
    assert_false(is_on_disk("note-000005"));
    assert_string_equal(ids_of(reader), "1-4 6-12000 3-4");
    assert_int_equal(journal_reader_passed(reader), 12003);
    assert_ok(rig.ops->stage_finish(rig.journal, 2, &rig.err) && adopt(2, NULL));
    commit();
    assert_string_equal(ids_closing(reader), "6-6 4-4 6-6");
}

static void an_event_can_lose_its_values(void **state)
{
    struct value before[] = {value_int(1), value_bytes("old secret", 10)};
    struct value after[] = {value_int(1), value_bytes("new secret", 10)};
    struct event update = {EVENT_UPDATE, .version = 9, .schema = rig.schema, .before = before,
                           .after = after};
    assert_ok(restart(false) && rig.ops->append(rig.writer, &update, (struct span){0}, &rig.err));
    commit();
    assert_ok(erase(1, ERASE_BEFORE));
    assert_true(counts.stripped == 1 && !is_on_disk("old secret") && is_on_disk("new secret"));
    assert_ok(erase(1, ERASE_VALUES));
    assert_false(is_on_disk("secret"));
    assert_ok(erase(1, ERASE_VALUES));
    assert_int_equal(counts.stripped, 0);
    assert_string_equal(all_ids(), "1-1");
}

static void a_reader_completes_an_interrupted_erasure(void **state)
{
    assert_ok(restart(false));
    append(1, 100);
    commit();
    off_t frame_at = stat_of(segment_path(1)).st_size;
    append(101, 110);
    commit();
    struct rlimit before;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)frame_at + 200, before.rlim_max});
    bool erased = erase(109, ERASE_EVENT);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_refused(erased, ERROR_RETRY, "00001.segment");
    assert_true(is_on_disk("note-000109"));
    assert_string_equal(all_ids(), "1-108 110-110");
    assert_false(is_on_disk("note-000109"));
}

static void damage_stops_the_search_of_one_file_only(void **state)
{
    for (int i = 0; i < 2; i++) {
        assert_ok(restart(false));
        append(1, 2);
        commit();
    }
    flip(segment_path(3), stat_of(segment_path(3)).st_size);
    assert_ok(erase(1, ERASE_EVENT));
    flip(segment_path(1), 200);
    assert_refused(erase(2, ERASE_EVENT), ERROR_DATA, "00001.segment is damaged");
    assert_int_equal(counts.events, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_row_goes_from_every_file),
        RIG_TEST(an_event_can_lose_its_values),
        RIG_TEST(a_reader_completes_an_interrupted_erasure),
        RIG_TEST(damage_stops_the_search_of_one_file_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
