#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/attributes.h"
#include "base/stop.h"

static void raising_goes_down_the_tree_only(void **state)
{
    struct stop *root = stop_new(NULL);
    struct stop *left = stop_new(root);
    struct stop *right = stop_new(root);
    struct stop *leaf = stop_new(right);
    stop_raise(left);
    assert_true(stop_is_raised(left));
    assert_false(stop_is_raised(root) || stop_is_raised(right));
    stop_free(left);
    stop_raise(root);
    struct stop *late = stop_new(root);
    assert_true(stop_is_raised(leaf) && stop_is_raised(late));
    stop_free(late);
    stop_free(leaf);
    stop_free(right);
    stop_free(root);
}

static void *raise_stop(void *stop)
{
    stop_raise(stop);
    return NULL;
}

static void raising_ends_a_sleep(void **state)
{
    struct stop *stop = stop_new(NULL);
    assert_true(stop_sleep(stop, 1));
    assert_true(stop_sleep(NULL, 1));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, raise_stop, stop), 0);
    assert_false(stop_sleep(stop, 60000));
    pthread_join(thread, NULL);
    stop_free(stop);
}

static void raising_shuts_down_watched_sockets_alone(void **state)
{
    int pairs[3][2];
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pairs[i]), 0);
    struct stop *stop = stop_new(NULL);
    int released = stop_watch(stop, pairs[0][0]);
    int early = stop_watch(stop, pairs[1][0]);
    stop_unwatch(stop, released);
    stop_raise(stop);
    int late = stop_watch(stop, pairs[2][0]);
    char byte = 0;
    assert_int_equal(read(pairs[0][0], &byte, 1), -1);
    assert_int_equal(read(pairs[1][0], &byte, 1), 0);
    assert_int_equal(read(pairs[2][0], &byte, 1), 0);
    stop_unwatch(stop, early);
    stop_unwatch(stop, late);
    stop_free(stop);
}

static void backoff_doubles_up_to_its_limit(void **state)
{
    static const int64_t wanted_ms[] = {100, 200, 400, 500, 500};
    int64_t delay_ms = 0;
    for (size_t i = 0; i < COUNT_OF(wanted_ms); i++)
        assert_int_equal(backoff_next(&delay_ms, 500), wanted_ms[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(raising_goes_down_the_tree_only),
        cmocka_unit_test(raising_ends_a_sleep),
        cmocka_unit_test(raising_shuts_down_watched_sockets_alone),
        cmocka_unit_test(backoff_doubles_up_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
