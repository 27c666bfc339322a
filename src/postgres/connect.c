#include "postgres/connect.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/pulse.h"
#include "postgres/failure.h"

enum {
    STOP_CHECK_MS = 100,
    /* Lets the kernel give up on a host first, after which libpq tries the URL's next one. */
    NEXT_HOST_GRACE_MS = 2000,
};

/* With a bare @ or / in its password, libpq would take the rest for a host and print it. */
static bool has_stray_at_sign(const char *url)
{
    if (strncmp(url, "postgres://", 11) != 0 && strncmp(url, "postgresql://", 13) != 0)
        return false;
    const char *rest = strstr(url, "://") + 3;
    size_t user_size = strcspn(rest, "@/");
    if (rest[user_size] == '@')
        rest += user_size + 1;
    return rest[strcspn(rest, "@?")] == '@';
}

static bool check_url(const char *url, struct error *err)
{
    /* libpq's own complaint quotes the URL, password and all. */
    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    bool ok = parsed && !has_stray_at_sign(url);
    PQconninfoFree(parsed);
    if (ok)
        return true;
    error_set(err, ERROR_USAGE, "the PostgreSQL URL is malformed or has an unknown parameter");
    return error_hint(err, "Write postgresql://user:password@host:5432/database, and "
                           "percent-encode any @, / or %% inside its parts.");
}

bool pg_has_several_hosts(const char *url)
{
    bool several = false;
    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    for (const PQconninfoOption *option = parsed; option && option->keyword; option++)
        if (strncmp(option->keyword, "host", 4) == 0 && option->val && strchr(option->val, ','))
            several = true;
    PQconninfoFree(parsed);
    return several;
}

static PGconn *start(const struct pg_options *options)
{
    char timeout_ms[24];
    char probe_s[24];
    (void)snprintf(timeout_ms, sizeof timeout_ms, "%" PRId64, options->timeout_ms);
    (void)snprintf(probe_s, sizeof probe_s, "%" PRId64, options->timeout_ms / 4000 + 1);
    struct arena arena = {0};
    const char *password = secret_get(&options->password, &arena);
    /* The URL overrides what comes before it, and is overridden by what follows. */
    const char *const pairs[][2] = {
        {"fallback_application_name", "tailrace"},
        {"keepalives_idle", probe_s},
        {"keepalives_interval", probe_s},
        {"tcp_user_timeout", timeout_ms},
        {"target_session_attrs", options->seeks_primary ? "primary" : NULL},
        {"dbname", options->url},
        {"password", password},
        {"client_encoding", "UTF8"},
        {"replication", options->replication ? "database" : "false"},
        {"sslmode", options->tls.mode},
        {"sslrootcert", options->tls.ca_file},
        {"sslcert", options->tls.cert_file},
        {"sslkey", options->tls.key_file},
        {"host", PQhost(options->peer)},
        {"hostaddr", PQhostaddr(options->peer)},
        {"port", PQport(options->peer)},
    };
    const char *keys[COUNT_OF(pairs) + 1] = {0};
    const char *values[COUNT_OF(pairs) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        keys[i] = pairs[i][0];
        values[i] = pairs[i][1];
    }
    PGconn *conn = PQconnectStartParams(keys, values, 1);
    arena_free(&arena);
    return conn;
}

static bool await_socket(PGconn *conn, short events, int64_t timeout_ms, struct stop *stop,
                         struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms + NEXT_HOST_GRACE_MS;
    struct pollfd socket = {.fd = PQsocket(conn), .events = events};
    while (poll(&socket, 1, STOP_CHECK_MS) <= 0) {
        pulse_beat();
        if (stop_is_raised(stop) || clock_monotonic_ms() > deadline_ms)
            return error_set(err, ERROR_RETRY, "PostgreSQL at \"%s\", port %s, does not answer",
                             PQhost(conn), PQport(conn));
    }
    return true;
}

static void ignore_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

PGconn *pg_connect(const struct pg_options *options, struct stop *stop, struct error *err)
{
    if (!check_url(options->url, err))
        return NULL;
    PGconn *conn = start(options);
    PQsetNoticeReceiver(conn, ignore_notice, NULL);
    /* Only the verbose message has the SQLSTATE of a refusal. */
    PQsetErrorVerbosity(conn, PQERRORS_VERBOSE);
    PostgresPollingStatusType status =
        PQstatus(conn) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (status == PGRES_POLLING_READING || status == PGRES_POLLING_WRITING) {
        short events = status == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        if (!await_socket(conn, events, options->timeout_ms, stop, err))
            break;
        status = PQconnectPoll(conn);
    }
    if (status == PGRES_POLLING_OK) {
        /* From here on, the connection's message must never hold a server's text. */
        PQsetErrorVerbosity(conn, PQERRORS_SQLSTATE);
        return conn;
    }
    if (status == PGRES_POLLING_FAILED)
        pg_failure_to_connect(conn, err);
    PQfinish(conn);
    return NULL;
}
