#include "mysql/beside.h"

#include <stdlib.h>

struct client *beside_open(struct source_conn *conn, const char *settings, struct error *err)
{
    struct client *client = client_open(conn->source->options, conn->host, conn->stop, err);
    if (!client)
        return NULL;
    const struct server_info *server = client_server(client);
    if (strcmp(server->identity, client_server(conn->client)->identity) != 0)
        error_set(err, ERROR_RETRY, "connections to %s reach different servers", server->address);
    else if (client_execute(client, settings, err))
        return client;
    client_close(client);
    return NULL;
}

bool beside_session_id(struct client *client, uint64_t *out, struct error *err)
{
    struct arena arena = {0};
    struct result id;
    bool ok = client_query(client, "SELECT CONNECTION_ID()", &arena, &id, err);
    if (ok && id.row_count && id.column_count && result_text(&id, 0, 0))
        *out = strtoull(result_text(&id, 0, 0), NULL, 10);
    else if (ok)
        ok = error_set(err, ERROR_DATA, "%s does not give the session's id",
                       client_server(client)->address);
    arena_free(&arena);
    return ok;
}
