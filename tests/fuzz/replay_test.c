/* Runs each target on its seeds, with no fuzzer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fuzz.h"

static const struct fuzz_target *target;
static size_t seeds;
static size_t accepted;

static void replay(struct span seed)
{
    seeds++;
    accepted += fuzz_run(target, seed);
}

/* Seeds that are refused at the first byte would leave the fuzzer outside. */
static void most_seeds_are_accepted(void **state)
{
    target = *state;
    seeds = accepted = 0;
    fuzz_each_seed(target, replay);
    print_message("%zu of %zu seeds accepted\n", accepted, seeds);
    assert_true(2 * accepted > seeds);
}

int main(void)
{
    int failed = 0;
    for (struct fuzz_target *next = fuzz_targets; next; next = next->next) {
        const struct CMUnitTest tests[] = {
            {.name = next->name, .test_func = most_seeds_are_accepted, .initial_state = next},
        };
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed || !fuzz_targets;
}
