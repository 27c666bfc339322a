/* A result that is too large to hold, streamed over the text protocol. */
#include <stdlib.h>
#include <sys/socket.h>

#include "base/mem.h"
#include "mysql/client_private.h"

void client_reset_on_close(struct client *client, bool reset)
{
    struct linger linger = {.l_onoff = reset};
    setsockopt(client_socket(client), SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
}

static bool pass_rows(struct client *client, MYSQL_RES *rows, cells_consumer *consume,
                      void *context, struct error *err)
{
    size_t count = mysql_num_fields(rows);
    struct span *cells = mem_new(count, sizeof *cells);
    bool ok = true;
    for (MYSQL_ROW row; ok && (row = mysql_fetch_row(rows));) {
        const unsigned long *sizes = mysql_fetch_lengths(rows);
        for (size_t i = 0; i < count; i++)
            cells[i] = (struct span){(const uint8_t *)row[i], sizes[i]};
        ok = consume(context, cells, err);
    }
    free(cells);
    if (!ok)
        shutdown(client_socket(client), SHUT_RDWR); /* else the library reads the rest */
    return ok && (!mysql_errno(client->mysql) || client_fail(client, err));
}

bool client_stream(struct client *client, const char *sql, cells_consumer *consume, void *context,
                   struct error *err)
{
    client->last_errno = 0;
    client_reset_on_close(client, true);
    MYSQL_RES *rows = mysql_real_query(client->mysql, sql, strlen(sql)) == 0
                          ? mysql_use_result(client->mysql)
                          : NULL;
    if (!rows)
        return client_fail(client, err);
    bool ok = pass_rows(client, rows, consume, context, err);
    mysql_free_result(rows);
    if (ok)
        client_reset_on_close(client, false);
    return ok;
}
