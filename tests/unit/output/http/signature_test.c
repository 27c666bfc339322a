#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "output/http/signature.h"

static struct span span_of(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

static void gives_the_standards_own_example(void **state)
{
    struct buffer key = {0};
    struct error err;
    assert_true(signature_key(span_of("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"), &key, &err));
    char *signature = signature_make(buffer_span(&key), "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330,
                                     span_of("{\"test\": 2432232314}"));
    assert_string_equal(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    free(signature);
    buffer_free(&key);
}

static void reads_each_spelling_of_a_secret(void **state)
{
    static const char *const cases[][2] = {
        {"plain text", "plain text"}, {"whsec_YWJjZA==", "abcd"}, {"whsec_YWJjZA", "abcd"},
        {"whsec_YWJjZGU=", "abcde"},  {"whsec_", NULL},           {"whsec_YWJjZ", NULL},
        {"whsec_YW!j", NULL},         {"whsec_YQ==YWJj", NULL},   {"whsec_YWJj YWJ", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer key = {0};
        struct error err;
        assert_int_equal(signature_key(span_of(cases[i][0]), &key, &err), cases[i][1] != NULL);
        if (cases[i][1])
            assert_string_equal(buffer_text(&key), cases[i][1]);
        buffer_free(&key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_standards_own_example),
        cmocka_unit_test(reads_each_spelling_of_a_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
