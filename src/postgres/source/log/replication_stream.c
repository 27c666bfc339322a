/* Each CopyData message starts with a letter. Numbers are big-endian, and times count from 2000.
 *
 *     w  start:8 end:8 time:8 pgoutput's message       from the server
 *     k  sent:8 time:8 wants_reply:1                   from the server
 *     r  received:8 flushed:8 applied:8 time:8 wants_reply:1
 *
 * "Flushed" is what moves the slot. A server that has caught up sends a `k` unasked, if it has
 * read further than "received". */
#include <endian.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/pulse.h"
#include "model/calendar.h"
#include "postgres/source/log/replication_private.h"

enum {
    DATA_HEADER_BYTES = 25,
    KEEPALIVE_BYTES = 18,
    REPORT_EVERY_MS = 1000,
    QUIET_MS = 25,
    FLOOD_WAITS_PER_MS = 8,
};

/* The caller holds the mutex. A failure is left for the reader to find. */
static void report(struct pgs_replication *replication, bool wants_reply)
{
    PGconn *conn = replication->link.conn;
    uint64_t fields[] = {htobe64(replication->received_lsn), htobe64(replication->confirmed_lsn),
                         htobe64(replication->confirmed_lsn),
                         htobe64((uint64_t)(clock_wall_us() - CALENDAR_2000_US))};
    char message[sizeof fields + 2] = {'r'};
    memcpy(message + 1, fields, sizeof fields);
    message[sizeof message - 1] = (char)wants_reply;
    if (PQflush(conn) == 0 && PQputCopyData(conn, message, sizeof message) == 1)
        (void)PQflush(conn);
}

/* A server that shuts down closes its ordinary connections, and then waits until all that it has
 * sent is confirmed. A reader that is held up must not keep it waiting. */
static bool is_deserted(const struct pgs_replication *replication)
{
    return poll(&(struct pollfd){.fd = replication->companion, .events = POLLRDHUP}, 1, 0) > 0;
}

static void *keep_reporting(void *context)
{
    struct pgs_replication *replication = context;
    while (stop_sleep(replication->reporting, REPORT_EVERY_MS)) {
        pthread_mutex_lock(&replication->mutex);
        /* Replies to a reader that is held up would pile up. */
        report(replication, replication->reading);
        if (!replication->reading && is_deserted(replication))
            shutdown(PQsocket(replication->link.conn), SHUT_RDWR);
        replication->reading = false;
        pthread_mutex_unlock(&replication->mutex);
    }
    return NULL;
}

void pgs_replication_confirm(struct pgs_replication *replication, uint64_t lsn)
{
    pthread_mutex_lock(&replication->mutex);
    if (lsn > replication->confirmed_lsn) {
        replication->confirmed_lsn = lsn;
        if (lsn > replication->received_lsn)
            replication->received_lsn = lsn;
        report(replication, false);
    }
    pthread_mutex_unlock(&replication->mutex);
}

bool pgs_replication_start(struct pgs_replication *replication, uint64_t lsn, struct error *err)
{
    const struct pgs_names *names = &replication->source->names;
    char *command = mem_printf(
        "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%s')",
        names->slot, pgs_lsn_text(lsn).text, names->publication);
    bool sent = pgs_replication_send(replication, command, err);
    free(command);
    if (!sent)
        return false;
    PGresult *result = link_result(&replication->link);
    if (PQresultStatus(result) != PGRES_COPY_BOTH)
        return pgs_replication_fail(replication, result, err);
    PQclear(result);
    replication->reporting = stop_new(NULL);
    replication->reporter = thread_start("feedback", keep_reporting, replication);
    return true;
}

/* As PQgetCopyData. */
static int take(struct pgs_replication *replication)
{
    PGconn *conn = replication->link.conn;
    pthread_mutex_lock(&replication->mutex);
    replication->reading = true;
    int size = PQgetCopyData(conn, &replication->delivered, 1);
    if (size == 0)
        size = PQconsumeInput(conn) ? PQgetCopyData(conn, &replication->delivered, 1) : -2;
    replication->socket = PQsocket(conn);
    pthread_mutex_unlock(&replication->mutex);
    return size;
}

static bool fail(struct pgs_replication *replication, bool has_result, struct error *err)
{
    pthread_mutex_lock(&replication->mutex);
    pgs_replication_fail(replication, has_result ? link_result(&replication->link) : NULL, err);
    pthread_mutex_unlock(&replication->mutex);
    return false;
}

/* A server that works through a large transaction may not answer for long. */
static bool bear_silence(struct pgs_replication *replication, struct error *err)
{
    pulse_beat();
    int64_t now_ms = clock_monotonic_ms();
    if (!replication->silent_since_ms)
        replication->silent_since_ms = now_ms;
    if (now_ms - replication->silent_since_ms < replication->link.options.timeout_ms)
        return true;
    replication->silent_since_ms = 0;
    replication->link.silent = !link_is_working(&replication->link, true);
    return !replication->link.silent || fail(replication, false, err);
}

static void take_keepalive(struct pgs_replication *replication, const uint8_t *bytes,
                           struct pgs_delivery *out)
{
    uint64_t big_endian = 0;
    memcpy(&big_endian, bytes + 1, sizeof big_endian);
    *out = (struct pgs_delivery){.kind = PGS_DELIVERY_PROGRESS, .lsn = be64toh(big_endian)};
    pthread_mutex_lock(&replication->mutex);
    if (out->lsn > replication->received_lsn)
        replication->received_lsn = out->lsn;
    if (bytes[KEEPALIVE_BYTES - 1])
        report(replication, false);
    pthread_mutex_unlock(&replication->mutex);
}

/* The server sends each message by itself, and waking the reader for each costs both more than the
 * message does. So in a flood they are left to gather for a millisecond. */
static bool await_input(struct pgs_replication *replication)
{
    int64_t now_ms = clock_monotonic_ms();
    replication->waits = now_ms == replication->waits_ms ? replication->waits + 1 : 1;
    replication->waits_ms = now_ms;
    if (replication->waits > FLOOD_WAITS_PER_MS)
        (void)poll(NULL, 0, 1);
    return poll(&(struct pollfd){.fd = replication->socket, .events = POLLIN}, 1, QUIET_MS) > 0;
}

bool pgs_replication_next(struct pgs_replication *replication, struct pgs_delivery *out,
                          struct error *err)
{
    PQfreemem(replication->delivered);
    replication->delivered = NULL;
    *out = (struct pgs_delivery){.kind = PGS_DELIVERY_NONE};
    int size = 0;
    while ((size = take(replication)) == 0) {
        if (!await_input(replication))
            return bear_silence(replication, err);
        replication->silent_since_ms = 0;
    }
    if (size < 0)
        return fail(replication, size == -1, err);
    replication->silent_since_ms = 0;
    const uint8_t *bytes = (const uint8_t *)replication->delivered;
    if (bytes[0] == 'w' && size > DATA_HEADER_BYTES) {
        out->kind = PGS_DELIVERY_MESSAGE;
        out->message = (struct span){bytes + DATA_HEADER_BYTES, (size_t)size - DATA_HEADER_BYTES};
    } else if (bytes[0] == 'k' && size == KEEPALIVE_BYTES) {
        take_keepalive(replication, bytes, out);
    } else {
        return error_set(err, ERROR_DATA, "the source sent an unknown replication message");
    }
    return true;
}
