#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include <stdio.h>
#include <unistd.h>

#include "base/mem.h"
#include "output/http/aws_credentials.h"

static const int64_t MINUTE_US = 60000000;
static const int64_t NOON_US = INT64_C(1893499200) * 1000000; /* on 2030-01-01 */

static char keys_path[] = "/tmp/tailrace-keys-XXXXXX";
static char config_path[] = "/tmp/tailrace-config-XXXXXX";
static struct aws_credentials credentials;
static struct error err;

static int set_up(void **unused)
{
    close(mkstemp(keys_path));
    close(mkstemp(config_path));
    setenv("AWS_SHARED_CREDENTIALS_FILE", keys_path, 1);
    setenv("AWS_CONFIG_FILE", config_path, 1);
    return unsetenv("AWS_ACCESS_KEY_ID") | unsetenv("AWS_SESSION_TOKEN") | unsetenv("AWS_PROFILE");
}

static int tear_down(void **unused)
{
    aws_credentials_free(&credentials);
    return unlink(keys_path) | unlink(config_path);
}

static void put(const char *path, const char *text)
{
    FILE *file = mem_check(fopen(path, "we"));
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

/* The key id in use, or the error. */
static const char *renew(const char *profile, int64_t now_us)
{
    struct output output = {.profile = profile, .timeout_ms = 60000};
    return aws_credentials_renew(&credentials, &output, now_us, NULL, &err) ? credentials.key_id
                                                                            : err.message;
}

static const char *find(const char *profile)
{
    aws_credentials_free(&credentials);
    return renew(profile, NOON_US);
}

static void put_process(const char *key_id, const char *expiry)
{
    char *text = mem_printf("[default]\ncredential_process = echo '{\"Version\": 1, "
                            "\"AccessKeyId\": \"%s\", \"SecretAccessKey\": \"s\", "
                            "\"SessionToken\": \"t\", \"Expiration\": \"%s\"}'\n",
                            key_id, expiry);
    put(keys_path, text);
    free(text);
}

static void looks_where_the_aws_tools_do(void **state)
{
    put(keys_path, "[default]\r\naws_access_key_id=D\r\n# aws_access_key_id = no\r\n"
                   "AWS_SECRET_ACCESS_KEY = a=b \r\n"
                   "[ crm ] ; ours\naws_access_key_id = C\naws_secret_access_key = c\n"
                   "[role]\naws_access_key_id = R\naws_secret_access_key = r\n"
                   "[half]\naws_access_key_id = H");
    put(config_path, "[profile crm]\naws_access_key_id = no\naws_session_token = no\n"
                     "[profile \"a b\"]\naws_access_key_id = AB\naws_secret_access_key = s\n"
                     "[bare]\naws_access_key_id = no\n[profile role]\nrole_arn = x\n");
    assert_string_equal(find(NULL), "D");
    assert_string_equal(credentials.secret, "a=b");
    assert_string_equal(find("a b"), "AB");
    assert_string_equal(find("bare"), "there is no AWS profile \"bare\"");
    assert_non_null(strstr(find("role"), "has role_arn"));
    assert_non_null(strstr(find("half"), "but no secret"));
    setenv("AWS_PROFILE", "crm", 1);
    assert_string_equal(find(NULL), "C");
    assert_null(credentials.token);
    setenv("AWS_ACCESS_KEY_ID", "E", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "e", 1);
    assert_string_equal(find(NULL), "E");
    assert_string_equal(find("default"), "D");
    unsetenv("AWS_ACCESS_KEY_ID");
    unsetenv("AWS_PROFILE");

    put(keys_path, "[default]\naws_access_key_id = D2\naws_secret_access_key = s\n");
    assert_string_equal(renew(NULL, NOON_US + MINUTE_US), "D2");
    put(keys_path, "");
    assert_non_null(strstr(find(NULL), "no AWS credentials"));
}

static void renews_before_expiry_and_outlasts_a_failure(void **state)
{
    put_process("A", "2030-01-01T13:00:00Z");
    assert_string_equal(find(NULL), "A");
    assert_string_equal(credentials.token, "t");
    put_process("B", "2030-01-01T16:00:00.123+02:00");
    assert_string_equal(renew(NULL, NOON_US + 54 * MINUTE_US), "A");
    assert_string_equal(renew(NULL, NOON_US + 55 * MINUTE_US), "B");
    put(keys_path, "[default]\ncredential_process = exit 3\n");
    assert_string_equal(renew(NULL, NOON_US + 119 * MINUTE_US), "B");
    assert_non_null(strstr(renew(NULL, NOON_US + 120 * MINUTE_US), "exited with status 3"));
}

static void refuses_what_a_process_gets_wrong(void **state)
{
    put_process("A", "tomorrow");
    assert_non_null(strstr(find(NULL), "not a time"));
    put_process("A", "2030-01-01T11:59:59Z");
    assert_non_null(strstr(find(NULL), "have expired"));
    put_process("A B", "2030-01-01T13:00:00Z");
    assert_non_null(strstr(find(NULL), "malformed"));
    put(keys_path, "[default]\ncredential_process = echo hunter2\n");
    assert_non_null(strstr(find(NULL), "did not print JSON"));
    assert_null(strstr(err.message, "hunter2"));
    put(keys_path, "[default]\ncredential_process = yes\n");
    assert_non_null(strstr(find(NULL), "more than 64 KB"));

    put(keys_path, "[default]\ncredential_process = tail -f /dev/null\n");
    struct output impatient = {.timeout_ms = 1};
    assert_false(aws_credentials_renew(&credentials, &impatient, NOON_US, NULL, &err));
    assert_non_null(strstr(err.message, "did not end"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(looks_where_the_aws_tools_do),
        cmocka_unit_test(renews_before_expiry_and_outlasts_a_failure),
        cmocka_unit_test(refuses_what_a_process_gets_wrong),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
