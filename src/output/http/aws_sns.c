/* SNS has only AWS's query protocol: a form is sent, and XML comes back. */
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "output/http/aws_service.h"

/* A space is "+", as botocore sends it: moto encodes the form again to check its signature. */
static void add_escaped(struct buffer *out, const char *text)
{
    char *escaped = mem_check(curl_easy_escape(NULL, text, 0));
    const char *rest = escaped;
    for (const char *space; (space = strstr(rest, "%20")); rest = space + strlen("%20")) {
        buffer_add(out, rest, (size_t)(space - rest));
        buffer_add_byte(out, '+');
    }
    buffer_add_text(out, rest);
    curl_free(escaped);
}

static void begin(struct buffer *out, const char *action, const struct arn *arn)
{
    buffer_printf(out, "Action=%s&Version=2010-03-31&TopicArn=arn%%3A%s%%3Asns%%3A%s%%3A%s%%3A%s",
                  action, arn->partition, arn->region, arn->account, arn->resource);
}

static void add_entry(struct buffer *out, size_t index, struct aws_entry *entry)
{
    char member[64];
    snprintf(member, sizeof member, "&PublishBatchRequestEntries.member.%zu", index + 1);
    buffer_printf(out, "%s.Id=%zu%s.Message=", member, index, member);
    add_escaped(out, buffer_text(&entry->body));
    for (size_t i = 0; i < AWS_ATTRIBUTE_COUNT; i++) {
        char key[128];
        snprintf(key, sizeof key, "%s.MessageAttributes.entry.%zu", member, i + 1);
        buffer_printf(out, "%s.Name=%s%s.Value.DataType=String%s.Value.StringValue=", key,
                      entry->attributes[i].name, key, key);
        add_escaped(out, entry->attributes[i].value);
    }
    if (entry->deduplication_id) {
        buffer_printf(out, "%s.MessageGroupId=%s%s.MessageDeduplicationId=", member,
                      entry->group_id, member);
        add_escaped(out, entry->deduplication_id);
    }
}

static void write_batch(struct buffer *out, const struct output *output, const char *endpoint,
                        struct aws_entry *entries, size_t count)
{
    (void)endpoint;
    begin(out, aws_sns.send_action, &output->arn);
    for (size_t i = 0; i < count; i++)
        add_entry(out, i, &entries[i]);
}

static void write_describe(struct buffer *out, const struct output *output, const char *endpoint)
{
    (void)endpoint;
    begin(out, aws_sns.describe_action, &output->arn);
}

/* The inside of the next <name>, after which `xml` then starts; its bytes are NULL if there is
 * none. That is enough XML here: these elements have no attributes and do not nest in their own
 * kind, and text has every "<" escaped. */
static struct span take_element(struct span *xml, const char *name)
{
    char tag[32];
    size_t size = (size_t)snprintf(tag, sizeof tag, "<%s>", name);
    const uint8_t *start = xml->size ? memmem(xml->bytes, xml->size, tag, size) : NULL;
    if (!start)
        return (struct span){0};
    const uint8_t *limit = xml->bytes + xml->size;
    start += size;
    size = (size_t)snprintf(tag, sizeof tag, "</%s>", name);
    const uint8_t *end = memmem(start, (size_t)(limit - start), tag, size);
    if (!end)
        return (struct span){0};
    *xml = (struct span){end + size, (size_t)(limit - end) - size};
    return (struct span){start, (size_t)(end - start)};
}

static struct span element(struct span xml, const char *name)
{
    return take_element(&xml, name);
}

static bool has(struct span xml, const char *name, const char *text)
{
    return span_equal(element(xml, name), text_span(text));
}

/* Codes and numbers are read in place: the "<" of their closing tag ends them. */
static void read_fault(struct span xml, struct aws_fault *fault)
{
    struct span code = element(xml, "Code");
    if (code.bytes)
        aws_fault_set(fault, (const char *)code.bytes, has(xml, "SenderFault", "true"));
}

static void read_verdicts(struct span list, bool arrived, struct aws_reply *reply)
{
    for (struct span member; (member = take_element(&list, "member")).bytes;) {
        struct aws_verdict *verdict = aws_verdict_of(reply, element(member, "Id"));
        if (!verdict)
            continue;
        verdict->arrived = arrived;
        read_fault(member, &verdict->fault);
    }
}

static void read_reply(const char *text, struct aws_reply *reply)
{
    struct span xml = text_span(text);
    read_fault(element(xml, "Error"), &reply->fault);
    read_verdicts(element(xml, "Successful"), true, reply);
    read_verdicts(element(xml, "Failed"), false, reply);
    if (element(xml, "Attributes").bytes)
        reply->max_message_bytes = AWS_TOPIC_BYTES;
    for (struct span entry; (entry = take_element(&xml, "entry")).bytes;) {
        struct span value = element(entry, "value");
        if (value.bytes && has(entry, "key", "MaximumMessageSize"))
            reply->max_message_bytes = strtoull((const char *)value.bytes, NULL, 10);
    }
}

const struct aws_service aws_sns = {
    .name = "sns",
    .title = "SNS",
    .noun = "topic",
    .content_type = "application/x-www-form-urlencoded; charset=utf-8",
    .send_action = "PublishBatch",
    .send_right = "Publish",
    .describe_action = "GetTopicAttributes",
    .write_batch = write_batch,
    .write_describe = write_describe,
    .read = read_reply,
};
