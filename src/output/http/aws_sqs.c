/* SQS, by AWS's JSON protocol. */
#include <jansson.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "output/http/aws_service.h"

/* Messages are UTF-8 already. */
static json_t *text_of(const char *text)
{
    return mem_check(json_string_nocheck(text));
}

static json_t *entry_json(size_t index, struct aws_entry *entry)
{
    json_t *attributes = mem_check(json_object());
    for (size_t i = 0; i < AWS_ATTRIBUTE_COUNT; i++)
        json_object_set_new(attributes, entry->attributes[i].name,
                            json_pack("{ss so}", "DataType", "String", "StringValue",
                                      text_of(entry->attributes[i].value)));
    const char *fifo_id = entry->deduplication_id;
    return mem_check(json_pack(
        "{so so so ss* ss*}", "Id", json_sprintf("%zu", index), "MessageBody",
        text_of(buffer_text(&entry->body)), "MessageAttributes", attributes, "MessageGroupId",
        fifo_id ? entry->group_id : NULL, "MessageDeduplicationId", fifo_id));
}

static void write_request(struct buffer *out, const struct arn *arn, const char *endpoint,
                          const char *name, json_t *list)
{
    json_t *url = json_sprintf("%s/%s/%s", endpoint, arn->account, arn->resource);
    json_t *request = mem_check(json_pack("{so? so}", "QueueUrl", url, name, list));
    char *text = mem_check(json_dumps(request, JSON_COMPACT));
    buffer_add_text(out, text);
    free(text);
    json_decref(request);
}

static void write_batch(struct buffer *out, const struct output *output, const char *endpoint,
                        struct aws_entry *entries, size_t count)
{
    json_t *list = mem_check(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, entry_json(i, &entries[i]));
    write_request(out, &output->arn, endpoint, "Entries", list);
}

static void write_describe(struct buffer *out, const struct output *output, const char *endpoint)
{
    write_request(out, &output->arn, endpoint, "AttributeNames",
                  json_pack("[s]", "MaximumMessageSize"));
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void read_verdicts(const json_t *list, bool arrived, struct aws_reply *reply)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *member = json_array_get(list, i);
        const char *id = string_at(member, "Id");
        struct aws_verdict *verdict = aws_verdict_of(reply, text_span(id));
        if (!verdict)
            continue;
        verdict->arrived = arrived;
        aws_fault_set(&verdict->fault, string_at(member, "Code"),
                      json_is_true(json_object_get(member, "SenderFault")));
    }
}

static void read_reply(const char *text, struct aws_reply *reply)
{
    json_t *root = json_loads(text, JSON_ALLOW_NUL, NULL);
    const char *type = string_at(root, "__type"); /* "com.amazonaws.sqs#QueueDoesNotExist" */
    const char *mark = strchr(type, '#');
    aws_fault_set(&reply->fault, mark ? mark + 1 : type, false);
    read_verdicts(json_object_get(root, "Successful"), true, reply);
    read_verdicts(json_object_get(root, "Failed"), false, reply);
    reply->max_message_bytes =
        strtoull(string_at(json_object_get(root, "Attributes"), "MaximumMessageSize"), NULL, 10);
    json_decref(root);
}

const struct aws_service aws_sqs = {
    .name = "sqs",
    .title = "SQS",
    .noun = "queue",
    .content_type = "application/x-amz-json-1.0",
    .target_prefix = "AmazonSQS",
    .send_action = "SendMessageBatch",
    .send_right = "SendMessage",
    .describe_action = "GetQueueAttributes",
    .write_batch = write_batch,
    .write_describe = write_describe,
    .read = read_reply,
};
