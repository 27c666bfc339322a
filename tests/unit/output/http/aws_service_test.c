#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "output/http/aws_service.h"

/* Entry 0 arrived, 1 is refused, and the reply is silent about the others. */
static const char sns_reply[] =
    "<PublishBatchResponse xmlns=\"https://sns.amazonaws.com/doc/2010-03-31/\">\n"
    " <PublishBatchResult><Failed>\n"
    "  <member><Message>&lt;Id&gt;2&lt;/Id&gt;</Message><Code>InvalidParameter</Code>\n"
    "   <SenderFault>true</SenderFault><Id>1</Id></member>\n"
    " </Failed><Successful>\n"
    "  <member><MessageId>3</MessageId><Id>0</Id></member><member><Id>40</Id></member>\n"
    " </Successful></PublishBatchResult></PublishBatchResponse>";
static const char sqs_reply[] =
    "{\"Failed\":[{\"Id\":\"1\",\"Code\":\"InvalidParameter\",\"SenderFault\":true}],"
    "\"Successful\":[{\"MessageId\":\"3\",\"Id\":\"0\"},{\"Id\":\"40\"},{\"Id\":5},null]}";

static void read_each_truncation(const struct aws_service *service, const char *whole)
{
    struct aws_reply reply = {0};
    for (size_t size = 0; size <= strlen(whole); size++) {
        char *text = strndup(whole, size);
        reply = (struct aws_reply){0};
        service->read(text, &reply);
        free(text);
        for (size_t i = 1; i < AWS_BATCH_ENTRIES; i++)
            assert_false(reply.entries[i].arrived);
    }
    assert_true(reply.entries[0].arrived);
    assert_string_equal(reply.entries[1].fault.code, "InvalidParameter");
    assert_true(reply.entries[1].fault.ours);
    assert_string_equal(reply.fault.code, "");
}

static void only_what_a_reply_names_has_arrived(void **state)
{
    read_each_truncation(&aws_sns, sns_reply);
    read_each_truncation(&aws_sqs, sqs_reply);
}

static void an_entry_has_only_what_xml_allows(void **state)
{
    static const char json[] = "\"\xef\xbf\xbf\xef\xbf\xbd\xef\xbf\xbe\"";
    struct output output = {.arn.resource = "changes"};
    struct message message = {
        .id = "a-1",
        .table = {"d\x01", "t\xef\xbf\xbf"},
        .op = "c",
        .lane = 0xabc,
        .content.body = {(const uint8_t *)json, sizeof json - 1},
    };
    struct aws_entry entry = {0};
    aws_entry_fill(&entry, &output, &message);
    assert_string_equal(buffer_text(&entry.body), "\"\\uffff\uFFFD\\ufffe\"");
    assert_string_equal(entry.attributes[0].value, "d\uFFFD.t\uFFFD");
    assert_null(entry.deduplication_id);
    assert_int_equal(aws_measure(&output, &message),
                     entry.body.size + strlen("tableStringd\uFFFD.t\uFFFDopStringcidStringa-1"
                                              "formatStringjson"));

    output = (struct output){.arn.resource = "changes.fifo", .format = FORMAT_MSGPACK};
    message.content.body.size = 2;
    aws_entry_fill(&entry, &output, &message);
    assert_string_equal(buffer_text(&entry.body), "Iu8=");
    assert_string_equal(entry.deduplication_id, "a-1");
    assert_string_equal(entry.group_id, "0000000000000abc");
    aws_entry_free(&entry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_a_reply_names_has_arrived),
        cmocka_unit_test(an_entry_has_only_what_xml_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
