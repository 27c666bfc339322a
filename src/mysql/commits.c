#include "mysql/commits.h"

#include <stdlib.h>

#include "base/clock.h"
#include "mysql/dump.h"

enum {
    AWAIT_MS = 5000,
    AWAIT_STEP_MS = 10,
    /* A logged transaction is in one of the commit's three stages, or in the queue of the last two.
     * Each group is acknowledged once, and has committed before the next one is. */
    GROUPS_IN_FLIGHT = 5,
};

struct acknowledgements {
    uint64_t awaited;
    uint64_t received;
};

static bool may_go_on(struct source_conn *conn, int64_t deadline_ms)
{
    return clock_monotonic_ms() < deadline_ms && stop_sleep(conn->stop, AWAIT_STEP_MS);
}

static bool await_position(struct source_conn *conn, const struct position *goal, bool *reached,
                           struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + AWAIT_MS;
    bool ok = true;
    do {
        struct position head = {0};
        ok = dump_committed(conn->client, &head, err);
        *reached = ok && position_covers(&head, goal);
        position_free(&head);
    } while (ok && !*reached && may_go_on(conn, deadline_ms));
    return ok;
}

bool commits_await(struct source_conn *conn, const struct position *start, struct error *err)
{
    bool reached = false;
    return await_position(conn, start, &reached, err) &&
           (reached ||
            error_set(err, ERROR_RETRY, "MySQL at %s has not committed all that the copy must hold",
                      client_server(conn->client)->address));
}

/* The plugin calls itself "master" or "source". Without it there are no rows. */
static bool count_acknowledgements(struct client *client, struct acknowledgements *out,
                                   struct error *err)
{
    struct arena arena = {0};
    struct result status;
    bool ok =
        client_query(client, "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%'", &arena, &status, err);
    *out = (struct acknowledgements){0};
    for (size_t i = 0; ok && status.column_count == 2 && i < status.row_count; i++) {
        const char *name = result_text(&status, i, 0);
        const char *value = result_text(&status, i, 1);
        if (name && value && strstr(name, "_wait_sessions"))
            out->awaited = strtoull(value, NULL, 10);
        if (name && value && strstr(name, "_yes_tx"))
            out->received = strtoull(value, NULL, 10);
    }
    arena_free(&arena);
    return ok;
}

/* On a busy server some commit is always waiting, so enough acknowledgements will do as well. */
static bool await_replica(struct source_conn *conn, bool *reached, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + AWAIT_MS;
    struct acknowledgements first;
    bool ok = count_acknowledgements(conn->client, &first, err);
    *reached = !first.awaited;
    while (ok && !*reached && may_go_on(conn, deadline_ms)) {
        struct acknowledgements now;
        ok = count_acknowledgements(conn->client, &now, err);
        *reached = !now.awaited || now.received > first.received + GROUPS_IN_FLIGHT;
    }
    return ok;
}

bool commits_await_head(struct source_conn *conn, struct error *err)
{
    const struct server_info *server = client_server(conn->client);
    if (server->gtids && !server->mariadb)
        return true;
    struct position head = {0};
    bool reached = false;
    bool ok = server->mariadb ? dump_head(conn->client, &head, err) &&
                                    await_position(conn, &head, &reached, err)
                              : await_replica(conn, &reached, err);
    position_free(&head);
    if (!ok || reached)
        return ok;
    error_set(err, ERROR_BUSY, "MySQL at %s has logged a transaction that it has not committed",
              server->address);
    return error_hint(err, "See whether it waits for a semi-synchronous replica.");
}
