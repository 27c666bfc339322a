/* Sends messages to their partitions, in order.
 *
 * Every partition is chosen here, because librdkafka would let a message with a given partition
 * overtake those that wait for its partitioner. Within a partition the idempotent producer keeps
 * the order, with one exception: a broker takes any sequence number from a producer that it does
 * not know yet, so if it turns the first batch away the second gets in ahead. A partition's second
 * message therefore waits until the first has arrived.
 *
 * A new publisher also starts with one record in flight, and doubles that each round. So while one
 * message is rejected for good, the retries do not repeat all that lies behind it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/mem.h"
#include "model/show.h"
#include "output/kafka/client.h"
#include "output/kafka/kafka.h"
#include "output/kafka/properties.h"
#include "output/kafka/topic.h"

enum {
    MAX_MESSAGES = 10000,
    MAX_BYTES = 8 << 20,
    POLL_MS = 100,
    RECOUNT_MS = 300000,
};

struct topic {
    rd_kafka_topic_t *handle;
    int32_t partition_count; /* 0 until it is known */
    int64_t counted_ms;
    uint64_t *first_rounds; /* for each partition, when it got its first message; or 0 */
};

/* One message of a send. */
struct parcel {
    struct topic *topic;
    size_t awaited; /* its records that have not arrived */
};

struct publisher {
    struct kafka_client client; /* first, for the callback */
    const char *stream;
    struct map topics; /* by name */
    struct buffer scratch;
    struct parcel *parcels;
    uint64_t round; /* rises from 1 whenever all that was produced has arrived */
    size_t in_flight;
    size_t window;               /* the most that may be in flight */
    rd_kafka_resp_err_t failure; /* the first */
    struct topic *failed_topic;

    /* Of the send in progress. */
    int64_t started_ms;
    struct stop *stop;
    struct error *err;
};

bool kafka_validate(const struct output *output, struct error *err)
{
    rd_kafka_conf_t *conf =
        topic_validate(output->topic, err) ? properties_make(output, err) : NULL;
    if (!conf)
        return false;
    rd_kafka_conf_destroy(conf);
    return true;
}

static void on_delivered(struct kafka_client *client, const rd_kafka_message_t *record)
{
    struct publisher *publisher = (struct publisher *)client;
    struct parcel *parcel = record->_private;
    publisher->in_flight--;
    if (!record->err) {
        parcel->awaited--;
    } else if (!publisher->failure || publisher->failure == RD_KAFKA_RESP_ERR__PURGE_QUEUE) {
        /* A rejection purges the other messages, whose reports may come first. */
        publisher->failure = record->err;
        publisher->failed_topic = parcel->topic;
    }
}

static struct publisher *open_publisher(const struct output *output, const char *stream,
                                        struct error *err)
{
    struct publisher *publisher = mem_new(1, sizeof *publisher);
    publisher->client = (struct kafka_client){.output = output, .delivered = on_delivered};
    if (!topic_validate(output->topic, err) || !kafka_client_open(&publisher->client, err)) {
        free(publisher);
        return NULL;
    }
    publisher->stream = stream;
    publisher->parcels = mem_new(MAX_MESSAGES, sizeof *publisher->parcels);
    publisher->round = 1;
    publisher->window = 1;
    return publisher;
}

static void close_publisher(struct publisher *publisher)
{
    struct topic *topic = NULL;
    for (size_t at = 0; (topic = map_next(&publisher->topics, &at));) {
        rd_kafka_topic_destroy(topic->handle);
        free(topic->first_rounds);
    }
    kafka_client_close(&publisher->client);
    map_free(&publisher->topics, free);
    buffer_free(&publisher->scratch);
    free(publisher->parcels);
    free(publisher);
}

static bool fail(struct publisher *publisher, rd_kafka_resp_err_t code, const struct topic *topic)
{
    return kafka_client_fail(&publisher->client, code, topic ? topic->handle : NULL,
                             publisher->err);
}

/* Waits until all that was produced has arrived. */
static bool drain(struct publisher *publisher)
{
    rd_kafka_t *producer = publisher->client.producer;
    int64_t progress_ms = clock_monotonic_ms();
    while (publisher->in_flight && !publisher->failure) {
        size_t before = publisher->in_flight;
        rd_kafka_flush(producer, POLL_MS);
        int64_t now_ms = clock_monotonic_ms();
        if (publisher->in_flight < before)
            progress_ms = now_ms;
        if (publisher->in_flight && (stop_is_raised(publisher->stop) ||
                                     now_ms - progress_ms >= publisher->client.output->timeout_ms))
            return fail(publisher, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL);
    }
    publisher->round++;
    return !publisher->failure || fail(publisher, publisher->failure, publisher->failed_topic);
}

/* A new handle makes librdkafka ask for the topic, which has the brokers create it. */
static struct topic *topic_of(struct publisher *publisher, struct table_name table)
{
    struct buffer *name = &publisher->scratch;
    topic_name(publisher->client.output->topic, publisher->stream, table, name);
    struct topic *topic = map_get(&publisher->topics, name->bytes, name->size);
    if (topic)
        return topic;
    rd_kafka_topic_t *handle =
        rd_kafka_topic_new(publisher->client.producer, buffer_text(name), NULL);
    if (!handle) {
        fail(publisher, rd_kafka_last_error(), NULL);
        return NULL;
    }
    log_debug("output \"%s\": table %s.%s goes to topic \"%s\"", publisher->client.output->name,
              table.db, table.table, buffer_text(name));
    topic = mem_new(1, sizeof *topic);
    topic->handle = handle;
    map_put(&publisher->topics, name->bytes, name->size, topic);
    return topic;
}

/* At most once in a send, so that a topic's count is the same for all of its messages. */
static bool count_partitions(struct publisher *publisher, struct topic *topic)
{
    if (topic->partition_count && publisher->started_ms - topic->counted_ms < RECOUNT_MS)
        return true;
    int32_t count = 0;
    if ((publisher->in_flight && !drain(publisher)) ||
        !kafka_client_count(&publisher->client, topic->handle, &count, publisher->stop,
                            publisher->err))
        return false;
    topic->counted_ms = publisher->started_ms;
    if (count == topic->partition_count)
        return true;
    if (topic->partition_count)
        log_warn("output \"%s\": topic \"%s\" has gone from %" PRId32 " to %" PRId32 " partitions, "
                 "so a key's new events may be read before its old ones",
                 publisher->client.output->name, rd_kafka_topic_name(topic->handle),
                 topic->partition_count, count);
    free(topic->first_rounds);
    topic->first_rounds = mem_new((size_t)count, sizeof *topic->first_rounds);
    topic->partition_count = count;
    return true;
}

static bool produce(struct publisher *publisher, const struct message *message,
                    struct parcel *parcel, int32_t partition, struct span key, struct span body)
{
    struct topic *topic = parcel->topic;
    bool is_window_full = publisher->in_flight >= publisher->window;
    if (is_window_full)
        publisher->window *= 2;
    if ((is_window_full || topic->first_rounds[partition] == publisher->round) && !drain(publisher))
        return false;
    char version[24];
    (void)snprintf(version, sizeof version, "%" PRId64, message->version);
    struct buffer *table = &publisher->scratch;
    table->size = 0;
    buffer_add_text(table, message->table.db);
    buffer_add_byte(table, '.');
    buffer_add_text(table, message->table.table);
    for (;;) {
        rd_kafka_resp_err_t code = rd_kafka_producev(
            publisher->client.producer, RD_KAFKA_V_RKT(topic->handle),
            RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_KEY(key.bytes, key.size), RD_KAFKA_V_VALUE((void *)body.bytes, body.size),
            RD_KAFKA_V_HEADER("id", message->id, -1),
            RD_KAFKA_V_HEADER("table", table->bytes, (ssize_t)table->size),
            RD_KAFKA_V_HEADER("op", message->op, -1), RD_KAFKA_V_HEADER("version", version, -1),
            RD_KAFKA_V_OPAQUE(parcel), RD_KAFKA_V_END);
        if (!code)
            break;
        bool was_idle = !publisher->in_flight;
        if (!drain(publisher))
            return false;
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || was_idle)
            return fail(publisher, code, topic);
    }
    if (!topic->first_rounds[partition])
        topic->first_rounds[partition] = publisher->round;
    publisher->in_flight++;
    parcel->awaited++;
    return true;
}

/* A compacted topic takes no record without a key, so this one gets {"event": ID}. */
static bool produce_everywhere(struct publisher *publisher, const struct message *message,
                               struct parcel *parcel)
{
    char text[EVENT_ID_SIZE + 16];
    int size = publisher->client.output->format == FORMAT_MSGPACK
                   ? snprintf(text, sizeof text, "\x81\xa5%s\xd9%c%s", "event",
                              (int)strlen(message->id), message->id)
                   : snprintf(text, sizeof text, "{\"event\":\"%s\"}", message->id);
    struct span key = {(const uint8_t *)text, (size_t)size};
    for (int32_t partition = 0; partition < parcel->topic->partition_count; partition++)
        if (!produce(publisher, message, parcel, partition, key, message->content.body))
            return false;
    return true;
}

static bool produce_message(struct publisher *publisher, const struct message *message,
                            struct parcel *parcel)
{
    const struct topic *topic = parcel->topic;
    struct span key = message->content.key;
    if (message->whole_table)
        return produce_everywhere(publisher, message, parcel);
    int32_t partition = key.bytes
                            ? rd_kafka_msg_partitioner_murmur2(topic->handle, key.bytes, key.size,
                                                               topic->partition_count, NULL, NULL)
                            : (int32_t)(message->lane % (uint64_t)topic->partition_count);
    if (!produce(publisher, message, parcel, partition, key, message->content.body))
        return false;
    return !message->content.tombstone || !key.bytes ||
           produce(publisher, message, parcel, partition, key, (struct span){0});
}

static bool send_messages(struct publisher *publisher, const struct message *messages, size_t count,
                          size_t *taken, struct stop *stop, struct error *err)
{
    struct parcel *parcels = publisher->parcels;
    publisher->started_ms = clock_monotonic_ms();
    publisher->stop = stop;
    publisher->err = err;
    *taken = 0;
    if (publisher->round > 1)
        kafka_client_forget(&publisher->client);
    for (size_t i = 0; i < count; i++) {
        bool same = i > 0 && table_name_equal(messages[i].table, messages[i - 1].table);
        parcels[i] = (struct parcel){
            same ? parcels[i - 1].topic : topic_of(publisher, messages[i].table), 0};
        if (!parcels[i].topic)
            return false;
    }
    size_t produced = 0;
    while (produced < count && count_partitions(publisher, parcels[produced].topic) &&
           produce_message(publisher, &messages[produced], &parcels[produced]))
        produced++;
    bool ok = produced == count && drain(publisher);
    while (*taken < produced && !parcels[*taken].awaited)
        ++*taken;
    return ok;
}

static void check(const struct output *output, struct stop *stop, struct report *report)
{
    struct arena *arena = &report->arena;
    const char *name = arena_printf(arena, "output %s", output->name);
    struct kafka_client client = {.output = output};
    struct error err;
    int32_t count = 0;
    bool is_open = kafka_validate(output, &err) && kafka_client_open(&client, &err);
    if (is_open && kafka_client_count(&client, NULL, &count, stop, &err))
        report_add(report, name, FINDING_PASS,
                   arena_printf(arena, "Kafka answers, with %" PRId32 " broker%s.", count,
                                show_plural((uint64_t)count)),
                   NULL);
    else
        report_add(report, name, FINDING_FAIL,
                   arena_printf(arena, "%s.%s%s", err.message, *err.detail ? " " : "", err.detail),
                   err.hint)
            ->transient = err.kind == ERROR_RETRY;
    if (is_open)
        kafka_client_close(&client);
}

const struct publisher_ops kafka_publisher_ops = {
    .check = check,
    .open = open_publisher,
    .close = close_publisher,
    .send = send_messages,
    .max_messages = MAX_MESSAGES,
    .max_bytes = MAX_BYTES,
};
