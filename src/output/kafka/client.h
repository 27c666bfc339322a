/* One librdkafka producer: what it knows of the cluster, and why it gets nowhere. For one thread.
 */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/stop.h"
#include "model/output.h"

struct kafka_client {
    const struct output *output;
    rd_kafka_t *producer;
    /* Called from within a poll. */
    void (*delivered)(struct kafka_client *client, const rd_kafka_message_t *message);

    /* librdkafka's last complaint since kafka_client_forget, which it retries by itself. */
    rd_kafka_resp_err_t complaint;
    struct buffer reason;
    bool all_down;
};

/* Set `output` and `delivered`, and zero the rest. The client must not move while it is open. */
MUST_CHECK bool kafka_client_open(struct kafka_client *client, struct error *err);

/* Drops what is not delivered. */
void kafka_client_close(struct kafka_client *client);

/* Forgets the complaints so far, as about a connection that was closed while it was idle. */
void kafka_client_forget(struct kafka_client *client);

/* Asks for the number of a topic's partitions, or with no topic for that of the brokers. It waits
 * for a topic that is being created. */
MUST_CHECK bool kafka_client_count(struct kafka_client *client, rd_kafka_topic_t *topic,
                                   int32_t *count, struct stop *stop, struct error *err);

/* Fills the error for a code, with the last complaint and the remedy. `topic` may be NULL. Returns
 * false. */
bool kafka_client_fail(struct kafka_client *client, rd_kafka_resp_err_t code,
                       const rd_kafka_topic_t *topic, struct error *err);
