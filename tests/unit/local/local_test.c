#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "base/mem.h"
#include "local/local.h"
#include "model/erasure.h"
#include "model/observation.h"

static const struct sink_options OPTIONS = {.stream = "shop"};

static char *top;
static char *dir;
static struct sink *sink;
static const struct sink_ops *ops;
static struct sink_conn *agent;
static struct sink_conn *other;
static struct checkpoint checkpoint;
static struct error err;

#define OK(call) assert_string_equal((call) ? "done" : err.message, "done")
#define FAILS(call, expected) (assert_false(call), assert_int_equal(err.kind, expected))
#define TEXT(text) ((struct span){(const uint8_t *)(text), sizeof(text) - 1})
#define EPOCHS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__}))

static int set_up(void **state)
{
    top = mem_printf("%s/tailrace-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_non_null(mkdtemp(top));
    dir = mem_printf("%s/journal", top);
    sink = local_new(&OPTIONS, dir);
    ops = sink->ops;
    agent = ops->connect(sink, NULL, &err);
    other = ops->connect(sink, NULL, &err);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static int tear_down(void **state)
{
    ops->close(agent);
    ops->close(other);
    ops->free(sink);
    checkpoint_free(&checkpoint);
    int failed = nftw(top, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    free(dir);
    free(top);
    return failed;
}

static bool elect(struct sink_conn *conn)
{
    checkpoint_free(&checkpoint);
    return ops->elect(conn, &checkpoint, &err);
}

static void commit(void)
{
    OK(ops->commit(agent, &checkpoint, &err));
    checkpoint_settle(&checkpoint);
}

static void begin_stream(void)
{
    OK(elect(agent));
    struct table *table = table_new(1, (struct table_name){"app", "t"});
    table->state = TABLE_STREAMING;
    table->dirty = true;
    checkpoint_add(&checkpoint, table);
    commit();
}

static struct control_state look(void)
{
    struct control_state state;
    OK(ops->control->look(other, &state, &err));
    return state;
}

static bool collect(void *context, struct span bytes, struct error *unused)
{
    buffer_add(context, bytes.bytes, bytes.size);
    return true;
}

static void require_parked(const uint64_t *epochs, size_t count, const char *expected)
{
    struct buffer all = {0};
    OK(ops->unpark(agent, epochs, count, collect, &all, &err));
    assert_string_equal(buffer_text(&all), expected);
    buffer_free(&all);
}

static bool file_holds(const char *name, const char *text)
{
    static char bytes[1 << 20];
    char *path = mem_printf("%s/%s", dir, name);
    FILE *file = fopen(path, "rb");
    free(path);
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    assert_int_equal(fclose(file), 0);
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static void looking_creates_nothing(void **state)
{
    struct inspection seen;
    struct stat status;
    OK(ops->inspect(other, &seen, &err));
    assert_false(seen.exists || look().exists);
    assert_int_not_equal(stat(dir, &status), 0);
    begin_stream();
    assert_true(look().exists && local_has_state(dir));
}

static void a_standby_gets_what_was_committed(void **state)
{
    begin_stream();
    checkpoint.position = mem_strdup("here");
    checkpoint.version = INT64_MAX;
    buffer_add_text(&checkpoint.journal, "mark");
    prepared_add(&checkpoint.prepared, "xa", TEXT("note"));
    commit();
    OK(ops->park(agent, EPOCHS(7), TEXT("uncommitted"), &err));
    FAILS(elect(other), ERROR_BUSY);
    assert_true(look().running);

    ops->close(agent);
    agent = ops->connect(sink, NULL, &err);
    assert_false(look().running);
    OK(elect(agent));
    assert_string_equal(checkpoint.position, "here");
    assert_true(checkpoint.version == INT64_MAX);
    assert_string_equal(buffer_text(&checkpoint.journal), "mark");
    assert_string_equal(checkpoint.prepared->id, "xa");
    assert_int_equal(checkpoint_count(&checkpoint, TABLE_STREAMING), 1);
    require_parked(EPOCHS(7), "");
}

static void a_pause_refuses_the_next_commit(void **state)
{
    bool changed = false;
    begin_stream();
    OK(ops->control->set_paused(other, true, &changed, &err));
    assert_true(changed);
    assert_false(look().obeyed);
    checkpoint.version = 5;
    FAILS(ops->commit(agent, &checkpoint, &err), ERROR_MOVED);
    FAILS(elect(agent), ERROR_PAUSED);
    assert_true(look().obeyed);
    OK(ops->control->set_paused(other, true, &changed, &err));
    assert_false(changed);
    OK(ops->control->set_paused(other, false, &changed, &err));
    OK(elect(agent));
    assert_int_equal(checkpoint.version, 0);
}

static size_t take_requests(void)
{
    struct request *requests = NULL;
    size_t count = 0;
    OK(ops->take_requests(agent, &requests, &count, &err));
    free(requests);
    return count;
}

static void a_request_stays_until_a_commit_takes_it(void **state)
{
    begin_stream();
    OK(ops->request(other, (const struct request[]){{1}, {99}}, 2, &err));
    assert_int_equal(take_requests(), 1);
    assert_int_equal(take_requests(), 0);
    OK(ops->rollback(agent, &err));
    assert_int_equal(take_requests(), 1);
    OK(ops->request(other, (const struct request[]){{1}}, 1, &err));
    commit();
    assert_int_equal(take_requests(), 1);
    commit();
    assert_int_equal(take_requests(), 0);
}

static void parked_bytes_come_back_in_order_until_swept(void **state)
{
    begin_stream();
    OK(ops->park(agent, EPOCHS(1), TEXT("a"), &err));
    OK(ops->park(agent, EPOCHS(12, 2), TEXT("b"), &err));
    commit();
    OK(ops->park(agent, EPOCHS(2, 1), TEXT("c"), &err));
    require_parked(EPOCHS(1), "ac");
    require_parked(EPOCHS(1, 2), "abc");
    OK(ops->sweep(agent, EPOCHS(12), &err));
    require_parked(EPOCHS(1, 2), "b");
    OK(ops->sweep(agent, NULL, 0, &err));
    require_parked(EPOCHS(12), "");
}

static void a_range_is_stored_once(void **state)
{
    struct arena arena = {0};
    struct loaded_range *ranges = NULL;
    size_t count = 0;
    const struct copy copy = {0};
    const struct loaded_range range = {.number = 3, .range.upper = "9", .rows = 8, .seen = "p"};
    begin_stream();
    OK(ops->load_open(other, 1, 5, &copy, &arena, &ranges, &count, &err));
    OK(ops->load_begin(other, 5, &copy, &err) && ops->load_end(other, &range, &err));
    OK(ops->load_begin(other, 5, &copy, &err));
    FAILS(ops->load_end(other, &range, &err), ERROR_RETRY);
    OK(ops->load_open(other, 1, 5, &copy, &arena, &ranges, &count, &err));
    assert_int_equal(count, 1);
    assert_null(ranges[0].range.lower);
    assert_string_equal(ranges[0].range.upper, "9");
    assert_int_equal(ranges[0].rows, 8);
    OK(ops->sweep(agent, NULL, 0, &err));
    commit();
    FAILS(ops->load_finish(other, 5, &copy, &err), ERROR_STALE);
    arena_free(&arena);
}

static bool blank_secret(void *context, const uint64_t *epochs, size_t epoch_count,
                         struct span bytes, struct buffer *replacement, bool *changed,
                         struct error *unused)
{
    assert_int_equal(epoch_count, 2);
    assert_int_equal(epochs[1], 30);
    buffer_add_text(replacement, "-");
    *changed = true;
    return true;
}

static void erased_bytes_leave_the_files(void **state)
{
    const struct erasure_scene *scene = NULL;
    begin_stream();
    OK(ops->park(agent, EPOCHS(2), TEXT("skipped"), &err));
    OK(ops->park(agent, EPOCHS(2, 30), TEXT("a secret"), &err));
    commit();
    assert_true(file_holds("local.db-wal", "a secret"));
    struct sink_erasure *erasure = ops->erasure->open(other, 1, &scene, &err);
    OK(erasure && ops->erasure->edit_parked(erasure, EPOCHS(2), blank_secret, NULL, &err));
    FAILS(ops->publish(agent, checkpoint.tables[0], &err), ERROR_BUSY);
    OK(ops->rollback(agent, &err));
    commit();
    OK(ops->erasure->commit(erasure, "one row", &err));
    ops->erasure->close(erasure);
    require_parked(EPOCHS(2), "skipped-");
    assert_false(file_holds("local.db-wal", "a secret") || file_holds("local.db", "a secret"));
}

static void the_folder_is_one_streams(void **state)
{
    struct arena arena = {0};
    struct observation seen;
    begin_stream();
    FAILS(ops->report->observe(other, "crm", &arena, &seen, &err), ERROR_USAGE);
    assert_non_null(strstr(err.message, "\"shop\""));
    arena_free(&arena);
}

static void only_a_stopped_stream_is_dropped_and_it_stays_so(void **state)
{
    begin_stream();
    FAILS(ops->control->drop(other, &err), ERROR_BUSY);
    ops->close(agent);
    agent = ops->connect(sink, NULL, &err);
    OK(ops->control->drop(other, &err));
    assert_false(look().exists);
    FAILS(elect(agent), ERROR_SETUP);
    assert_int_equal(remove(dir), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(looking_creates_nothing),
        TEST(a_standby_gets_what_was_committed),
        TEST(a_pause_refuses_the_next_commit),
        TEST(a_request_stays_until_a_commit_takes_it),
        TEST(parked_bytes_come_back_in_order_until_swept),
        TEST(a_range_is_stored_once),
        TEST(erased_bytes_leave_the_files),
        TEST(the_folder_is_one_streams),
        TEST(only_a_stopped_stream_is_dropped_and_it_stays_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
