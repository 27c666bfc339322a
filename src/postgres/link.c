/* A statement may rightly take hours, and a proxy acknowledges bytes that it then loses, so
 * neither a clock nor TCP can tell a dead connection from a busy one. The server can: a second
 * connection asks it what our session is doing. If it waits for us while we wait for it, twice in
 * a row, the bytes between are lost. */
#include "postgres/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/pulse.h"
#include "postgres/connect.h"
#include "postgres/failure.h"

enum {
    /* TLS may hold decrypted bytes that poll does not see. */
    REREAD_MS = 50,
};

/* Since the socket was last ready. */
struct silence {
    int64_t since_ms;
    int unsent_bytes; /* in the kernel, at since_ms */
    bool suspected;
};

bool link_start(struct pg_link *link, PGconn *conn, const struct pg_options *options,
                struct stop *stop)
{
    *link = (struct pg_link){.conn = conn, .options = *options, .stop = stop};
    /* It served to pass over a dead host. Now it would end a long statement that leaves the ones
     * behind it unread. */
    unsigned none = 0;
    (void)setsockopt(PQsocket(conn), IPPROTO_TCP, TCP_USER_TIMEOUT, &none, sizeof none);
    return PQsetnonblocking(conn, 1) == 0;
}

/* Whether the last statement succeeds and gives no true value. */
static bool denies(struct pg_link *probe, const char *sql)
{
    bool denied = false;
    if (!PQsendQuery(probe->conn, sql) || !link_flush(probe))
        return false;
    for (PGresult *rows; PQstatus(probe->conn) == CONNECTION_OK && (rows = link_result(probe));) {
        denied = PQresultStatus(rows) == PGRES_TUPLES_OK &&
                 (!PQntuples(rows) || PQgetvalue(rows, 0, 0)[0] != 't');
        PQclear(rows);
    }
    return denied;
}

/* A server that refuses the login would refuse a new connection too, so the old one is worth
 * keeping. Nor does a failed question prove anything: the view may be revoked, or a pooler's pool
 * full. */
bool link_is_working(const struct pg_link *link, bool end_otherwise)
{
    struct pg_options options = link->options;
    options.timeout_ms /= 2;
    options.peer = link->conn;
    struct error err;
    PGconn *conn = pg_connect(&options, link->stop, &err);
    if (!conn)
        return pg_failure_is_refusal(&err);
    int ticket = stop_watch(link->stop, PQsocket(conn));
    char *sql = mem_printf(
        "SET ROLE NONE; SET statement_timeout = 0; SET search_path = pg_catalog;"
        " SELECT CASE WHEN wait_event_type IS DISTINCT FROM 'Client' THEN true"
        "  WHEN %s THEN pg_terminate_backend(pid) IS NULL END FROM pg_stat_activity"
        " WHERE pid = %jd AND extract(epoch FROM backend_start) * 1e6 <= %jd",
        end_otherwise ? "true" : "false", (intmax_t)link->pid, (intmax_t)link->opened_us);
    struct pg_link probe;
    bool working = !link_start(&probe, conn, &options, link->stop) || !denies(&probe, sql);
    free(sql);
    PQfinish(conn);
    stop_unwatch(link->stop, ticket);
    return working;
}

static int count_unsent(const struct pg_link *link)
{
    int bytes = 0;
    (void)ioctl(PQsocket(link->conn), TIOCOUTQ, &bytes);
    return bytes;
}

/* On a slow network, the server rightly waits for what the kernel is still sending. */
static bool is_dead(const struct pg_link *link, struct silence *silence)
{
    bool suspected = silence->suspected;
    int unsent_bytes = count_unsent(link);
    silence->suspected =
        unsent_bytes >= silence->unsent_bytes && (!link->pid || !link_is_working(link, suspected));
    silence->unsent_bytes = unsent_bytes;
    silence->since_ms = clock_monotonic_ms();
    return suspected && silence->suspected;
}

/* Waits a moment for the socket, and takes in what has come. False once the connection is lost. */
static bool await(struct pg_link *link, short events, struct silence *silence)
{
    struct pollfd socket = {.fd = PQsocket(link->conn), .events = events};
    pulse_beat();
    if (poll(&socket, 1, REREAD_MS) > 0) {
        *silence = (struct silence){0};
    } else if (!silence->since_ms) {
        *silence = (struct silence){clock_monotonic_ms(), count_unsent(link), false};
    } else if (clock_monotonic_ms() - silence->since_ms >= link->options.timeout_ms / 2 &&
               is_dead(link, silence)) {
        link->silent = true;
        shutdown(socket.fd, SHUT_RDWR);
    }
    return PQconsumeInput(link->conn);
}

bool link_flush(struct pg_link *link)
{
    struct silence silence = {0};
    int unsent = 0;
    while ((unsent = PQflush(link->conn)) > 0)
        if (!await(link, POLLIN | POLLOUT, &silence))
            return false;
    return unsent == 0;
}

PGresult *link_result(struct pg_link *link)
{
    struct silence silence = {0};
    while (PQisBusy(link->conn) && await(link, POLLIN, &silence))
        continue;
    return PQgetResult(link->conn);
}

int link_copy_data(struct pg_link *link, char **data)
{
    struct silence silence = {0};
    int size = 0;
    while ((size = PQgetCopyData(link->conn, data, 1)) == 0)
        if (!await(link, POLLIN, &silence))
            return -2;
    return size;
}
