#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "output/http/lanes.h"

enum {
    COUNT = 300,
};

static unsigned roll(unsigned *seed, size_t sides)
{
    return (unsigned)rand_r(seed) % sides;
}

static void require_all_before_arrived(const struct message *messages, const bool *arrived,
                                       size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (messages[i].lane == messages[index].lane || messages[i].whole_table ||
            messages[index].whole_table)
            assert_true(arrived[i]);
}

static void keeps_order_whatever_fails(void **state)
{
    for (unsigned run = 0; run < 20; run++) {
        unsigned seed = run;
        struct message messages[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            messages[i] = (struct message){
                .op = "u", .lane = roll(&seed, 1 + run), .whole_table = !roll(&seed, 40)};
        struct lanes *lanes = lanes_new(messages, COUNT);
        bool arrived[COUNT + 1] = {0};
        size_t sent[COUNT + 10];
        size_t busy = 0;
        while (lanes_taken(lanes) < COUNT) {
            for (size_t found = lanes_ready(lanes, sent + busy, 10); found; found--, busy++) {
                assert_false(arrived[sent[busy]]);
                require_all_before_arrived(messages, arrived, sent[busy]);
                lanes_sent(lanes, sent[busy]);
            }
            assert_true(busy > 0);
            size_t *ended = &sent[roll(&seed, busy ? busy : 1)];
            arrived[*ended] = roll(&seed, 3);
            lanes_settle(lanes, *ended, arrived[*ended]);
            *ended = sent[--busy];
            size_t leading = 0;
            while (arrived[leading])
                leading++;
            assert_int_equal(lanes_taken(lanes), leading);
        }
        lanes_free(lanes);
    }
}

static void other_keys_and_one_copys_rows_go_together(void **state)
{
    const struct message messages[] = {
        {.op = "r", .lane = 1, .version = 1}, {.op = "r", .lane = 1, .version = 1},
        {.op = "r", .lane = 1, .version = 2}, {.op = "u", .lane = 1, .version = 3},
        {.op = "u", .lane = 2, .version = 4},
    };
    struct lanes *lanes = lanes_new(messages, 5);
    size_t ready[10];
    assert_int_equal(lanes_ready(lanes, ready, 10), 3);
    assert_memory_equal(ready, ((size_t[]){0, 1, 4}), 3 * sizeof *ready);
    lanes_settle(lanes, 4, true);
    lanes_settle(lanes, 1, true);
    assert_int_equal(lanes_ready(lanes, ready, 10), 1);
    assert_int_equal(ready[0], 0);
    lanes_settle(lanes, 0, true);
    assert_int_equal(lanes_ready(lanes, ready, 10), 1);
    assert_int_equal(ready[0], 2);
    lanes_free(lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_order_whatever_fails),
        cmocka_unit_test(other_keys_and_one_copys_rows_go_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
