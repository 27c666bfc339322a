#include "mysql/dump_mariadb.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* *out is NULL for NULL. */
static bool ask(struct client *client, const char *sql, struct arena *arena, const char **out,
                struct error *err)
{
    struct result result = {0};
    if (!client_query(client, sql, arena, &result, err))
        return false;
    *out = result.row_count && result.column_count ? result_text(&result, 0, 0) : NULL;
    return true;
}

bool mariadb_logged_gtids(struct client *client, struct gtid_set *out, struct error *err)
{
    struct arena arena = {0};
    const char *text = NULL;
    bool ok = ask(client, "SELECT @@GLOBAL.gtid_binlog_pos", &arena, &text, err) &&
              gtid_set_parse(out, text ? text : "", err);
    arena_free(&arena);
    return ok;
}

bool mariadb_gtids_at(struct client *client, const char *file, uint64_t offset,
                      struct gtid_set *out, struct error *err)
{
    struct arena arena = {0};
    struct buffer sql = {0};
    const char *text = NULL;
    buffer_add_text(&sql, "SELECT BINLOG_GTID_POS(");
    sql_add_literal(&sql, file);
    buffer_printf(&sql, ", %" PRIu64 ")", offset);
    gtid_set_free(out);
    bool ok = ask(client, buffer_text(&sql), &arena, &text, err) &&
              (text ? gtid_set_parse(out, text, err)
                    : error_set(err, ERROR_GAP, "%s has no offset %" PRIu64 " in binlog \"%s\"",
                                client_server(client)->address, offset, file));
    buffer_free(&sql);
    arena_free(&arena);
    return ok;
}

/* The server moves this place and makes the commits up to it visible under one lock. */
static bool read_commit_place(struct client *client, struct arena *arena, const char **file,
                              uint64_t *offset, struct error *err)
{
    struct result status = {0};
    if (!client_query(client, "SHOW STATUS LIKE 'Binlog\\_snapshot\\_%'", arena, &status, err))
        return false;
    bool whole = status.row_count == 2 && status.column_count == 2 && result_text(&status, 0, 1) &&
                 result_text(&status, 1, 1);
    if (!whole)
        return error_set(err, ERROR_DATA, "%s gives its binlog_snapshot status in an unknown form",
                         client_server(client)->address);
    *file = result_text(&status, 0, 1);
    *offset = strtoull(result_text(&status, 1, 1), NULL, 10);
    return true;
}

bool mariadb_keep_committed(struct client *client, struct position *head, struct error *err)
{
    struct arena arena = {0};
    const char *file = "";
    uint64_t offset = 0;
    bool ok = read_commit_place(client, &arena, &file, &offset, err);
    if (ok && position_compare_places(file, offset, head->file, head->offset) < 0) {
        (void)snprintf(head->file, sizeof head->file, "%s", file);
        head->offset = offset;
        head->has_gtids = false;
    }
    arena_free(&arena);
    return ok;
}

/* The state lists the last GTID that each server contributed to each domain. */
static bool state_has(const char *state, struct domain_gtid wanted)
{
    for (struct domain_gtid last; domain_gtid_parse(&state, &last); state += *state == ',')
        if (last.domain == wanted.domain && last.server_id == wanted.server_id)
            return last.number >= wanted.number;
    return false;
}

static bool explain_lack(const char *address, struct domain_gtid lacking,
                         const struct position *head, bool *behind, struct error *err)
{
    const struct domain_gtid *last = gtid_domains_find(&head->gtids.domains, lacking.domain);
    *behind = !last || last->number < lacking.number;
    error_set(err, ERROR_GAP, "%s lacks transaction %u-%u-%" PRIu64 ", which the stream has read",
              address, lacking.domain, lacking.server_id, lacking.number);
    if (*behind)
        return error_detail(err, "It is a replica that is behind, or it was lost in a failover.");
    return error_detail(err, "Its history has diverged: it is at %u-%u-%" PRIu64 ".", last->domain,
                        last->server_id, last->number);
}

bool mariadb_check_history(struct client *client, const struct position *position,
                           const struct position *head, bool *behind, struct error *err)
{
    const struct gtid_domains *read = &position->gtids.domains;
    struct arena arena = {0};
    const char *state = NULL;
    bool ok = ask(client, "SELECT @@GLOBAL.gtid_binlog_state", &arena, &state, err);
    for (size_t i = 0; ok && i < read->count; i++)
        ok = state_has(state ? state : "", read->last[i]) ||
             explain_lack(client_server(client)->address, read->last[i], head, behind, err);
    arena_free(&arena);
    return ok;
}

/* In strict mode the server refuses a GTID that its log passes over. */
bool mariadb_start_after(struct client *client, const struct gtid_set *gtids, struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "SET @slave_gtid_strict_mode = 1, @slave_connect_state = '");
    gtid_domains_format(&gtids->domains, &sql);
    buffer_add_byte(&sql, '\'');
    bool ok = client_execute(client, buffer_text(&sql), err);
    buffer_free(&sql);
    return ok;
}
