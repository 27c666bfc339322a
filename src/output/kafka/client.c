#include "output/kafka/client.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "output/kafka/properties.h"

enum {
    /* A request for metadata cannot be interrupted, so it gets longer only if it has timed out. */
    FIRST_WAIT_MS = 500,
    MAX_WAIT_MS = 4000,
    /* Long enough for librdkafka to try the next address of a name. */
    ALL_DOWN_GRACE_MS = 1500,
    MAX_PAUSE_MS = 500,
    CREATION_MS = 5000,
};

/* On librdkafka's threads. What matters comes to on_error too. */
static void on_log(const rd_kafka_t *producer, int level, const char *facility, const char *text)
{
    (void)level;
    const struct kafka_client *client = producer ? rd_kafka_opaque(producer) : NULL;
    if (!client)
        return;
    struct buffer line = {0};
    properties_redact(client->output, text, &line);
    log_debug("output \"%s\": librdkafka: %s: %s", client->output->name, facility,
              buffer_text(&line));
    buffer_free(&line);
}

static void on_error(rd_kafka_t *producer, int code, const char *reason, void *context)
{
    (void)producer;
    struct kafka_client *client = context;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->all_down = true;
        return;
    }
    client->complaint = code;
    client->reason.size = 0;
    properties_redact(client->output, reason, &client->reason);
    /* Its timings would make one trouble look like many. */
    const char *text = buffer_text(&client->reason);
    const char *timings = strstr(text, " (after ");
    if (timings)
        client->reason.size = (size_t)(timings - text);
}

static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *context)
{
    (void)producer;
    struct kafka_client *client = context;
    client->delivered(client, message);
}

bool kafka_client_open(struct kafka_client *client, struct error *err)
{
    rd_kafka_conf_t *conf = properties_make(client->output, err);
    if (!conf)
        return false;
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (client->delivered)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    char reason[512] = "";
    client->producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    if (client->producer)
        return true;
    rd_kafka_conf_destroy(conf);
    properties_redact(client->output, reason, &client->reason);
    error_set(err, ERROR_SETUP, "librdkafka cannot start: %s", buffer_text(&client->reason));
    buffer_free(&client->reason);
    return error_hint(err, "Mend the output's properties, or the files that they name.");
}

void kafka_client_close(struct kafka_client *client)
{
    rd_kafka_purge(client->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(client->producer, 0);
    rd_kafka_destroy(client->producer);
    buffer_free(&client->reason);
}

void kafka_client_forget(struct kafka_client *client)
{
    rd_kafka_poll(client->producer, 0);
    client->complaint = RD_KAFKA_RESP_ERR_NO_ERROR;
    client->reason.size = 0;
    client->all_down = false;
}

/* NULL for what only time may mend. */
static const char *remedy_for(rd_kafka_resp_err_t code)
{
    static const struct {
        rd_kafka_resp_err_t code;
        const char *remedy;
    } remedies[] = {
        {RD_KAFKA_RESP_ERR__AUTHENTICATION, "Mend the output's sasl properties."},
        {RD_KAFKA_RESP_ERR__SSL, "Mend the output's security.protocol and ssl properties."},
        {RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
         "Create the topic, or set auto.create.topics.enable at the brokers. Kafka creates none "
         "whose name differs from another's only by \".\" for \"_\"."},
        {RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION,
         "Change the output's topic. Kafka refuses a name that differs from another's only by "
         "\".\" for \"_\"."},
        {RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
         "Allow the output's principal Write on the topic, and Create if it is not there."},
        {RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
         "Allow the output's principal Write on its topics and, before Kafka 2.8, IdempotentWrite "
         "on the cluster."},
        {RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE,
         "Raise the topic's max.message.bytes, or set the output's max_event_size below it."},
        {RD_KAFKA_RESP_ERR_INVALID_RECORD,
         "A compacted topic takes no row of a table without a key. Give the table a key, or the "
         "topic cleanup.policy=delete."},
    };
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (remedies[i].code == code)
            return remedies[i].remedy;
    return NULL;
}

static bool is_silence(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
           code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE;
}

bool kafka_client_fail(struct kafka_client *client, rd_kafka_resp_err_t code,
                       const rd_kafka_topic_t *topic, struct error *err)
{
    char unused[1];
    rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client->producer, unused, sizeof unused);
    rd_kafka_poll(client->producer, 0);
    if (fatal && !remedy_for(code))
        code = fatal;
    const char *remedy = remedy_for(is_silence(code) ? client->complaint : code);
    enum error_kind kind = remedy ? ERROR_SETUP : ERROR_RETRY;
    if (is_silence(code) && client->reason.size)
        error_set(err, kind, "cannot reach Kafka");
    else if (is_silence(code))
        error_set(err, kind, "Kafka does not answer in time");
    else if (topic)
        error_set(err, kind, "cannot write to topic \"%s\": %s", rd_kafka_topic_name(topic),
                  rd_kafka_err2str(code));
    else
        error_set(err, kind, "cannot write to Kafka: %s", rd_kafka_err2str(code));
    if (client->reason.size && (is_silence(code) || !remedy))
        error_detail(err, "librdkafka says: %s.", buffer_text(&client->reason));
    return error_hint(err, "%s",
                      remedy
                          ? remedy
                          : "See that the brokers are up with enough replicas in sync, that this "
                            "host reaches the addresses that they advertise, and that "
                            "security.protocol is theirs.");
}

static rd_kafka_resp_err_t ask(struct kafka_client *client, rd_kafka_topic_t *topic, int wait_ms,
                               int32_t *count)
{
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->producer, 0, topic, &metadata, wait_ms);
    if (code)
        return code;
    *count = metadata->broker_cnt;
    if (topic) {
        bool is_listed = metadata->topic_cnt == 1;
        code = is_listed ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        *count = is_listed ? metadata->topics[0].partition_cnt : 0;
    }
    rd_kafka_metadata_destroy(metadata);
    return !code && *count < 1 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
}

bool kafka_client_count(struct kafka_client *client, rd_kafka_topic_t *topic, int32_t *count,
                        struct stop *stop, struct error *err)
{
    int64_t started_ms = clock_monotonic_ms();
    int64_t pause_ms = 0;
    int wait_ms = FIRST_WAIT_MS;
    for (;;) {
        rd_kafka_resp_err_t code = ask(client, topic, wait_ms, count);
        if (!code)
            return true;
        rd_kafka_poll(client->producer, 0);
        int64_t waited_ms = clock_monotonic_ms() - started_ms;
        bool is_down = code == RD_KAFKA_RESP_ERR__TRANSPORT && client->all_down &&
                       waited_ms >= ALL_DOWN_GRACE_MS;
        bool is_refused = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART
                              ? waited_ms >= CREATION_MS
                              : remedy_for(code) != NULL;
        if (is_down || is_refused || waited_ms >= client->output->timeout_ms ||
            !stop_sleep(stop, is_silence(code) ? 10 : backoff_next(&pause_ms, MAX_PAUSE_MS)))
            return kafka_client_fail(client, code, topic, err);
        if (code == RD_KAFKA_RESP_ERR__TIMED_OUT && wait_ms < MAX_WAIT_MS)
            wait_ms *= 2;
    }
}
