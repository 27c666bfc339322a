#include "mysql/dump.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "mysql/dump_mariadb.h"

enum {
    ANCHOR_SEARCH_BYTES = 1 << 20,
};

/* The server sends a checksummed log only to a reader that says it expects one. Newer servers know
 * the variables as source_, and older ones as master_. The reader may stall for as long as the
 * warehouse does, so the server must wait as well. MariaDB hides its GTIDs from a reader of a
 * capability below 4. */
#define SESSION_SQL                                                                  \
    "SET @master_binlog_checksum = '%s', @source_binlog_checksum = '%s', "           \
    "@master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, " \
    "@mariadb_slave_capability = 4, SESSION net_write_timeout = 86400"

static bool copy_name(char *out, size_t capacity, const char *name, struct error *err)
{
    if (strlen(name) >= capacity)
        return error_set(err, ERROR_DATA, "the name \"%.100s\" is over the limit of %zu bytes",
                         name, capacity - 1);
    memcpy(out, name, strlen(name) + 1);
    return true;
}

static bool read_head(struct client *client, struct arena *arena, struct position *out,
                      struct error *err)
{
    enum {
        FILE_COLUMN = 0,
        OFFSET_COLUMN = 1,
        GTIDS_COLUMN = 4
    };
    const struct server_info *server = client_server(client);
    bool renamed = server_is_mysql_since(server, 80200);
    bool shows_gtids = server->gtids && !server->mariadb;
    struct result status = {0};
    if (server->mariadb && !mariadb_logged_gtids(client, &out->gtids, err))
        return false;
    if (!client_query(client, renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", arena,
                      &status, err))
        return error_context(err, "cannot find the end of the binlog");
    if (status.row_count == 0) {
        error_set(err, ERROR_SETUP, "the binlog is off on %s", server->address);
        return error_hint(err, "Put log_bin = binlog and a server_id under [mysqld] in its "
                               "settings, remove any skip_log_bin, and restart it.");
    }
    out->has_gtids = server->gtids;
    size_t last = shows_gtids ? GTIDS_COLUMN : OFFSET_COLUMN;
    if (status.column_count <= last || !result_text(&status, 0, FILE_COLUMN) ||
        !result_text(&status, 0, OFFSET_COLUMN) || !result_text(&status, 0, last))
        return error_set(err, ERROR_DATA, "%s gives its binlog's status in an unknown form",
                         server->address);
    out->offset = strtoull(result_text(&status, 0, OFFSET_COLUMN), NULL, 10);
    return copy_name(out->server, sizeof out->server, server->identity, err) &&
           copy_name(out->file, sizeof out->file, result_text(&status, 0, FILE_COLUMN), err) &&
           (!shows_gtids ||
            gtid_set_parse(&out->gtids, result_text(&status, 0, GTIDS_COLUMN), err));
}

bool dump_head(struct client *client, struct position *out, struct error *err)
{
    struct arena arena = {0};
    bool ok = read_head(client, &arena, out, err);
    arena_free(&arena);
    if (!ok)
        position_free(out);
    return ok;
}

bool dump_committed(struct client *client, struct position *out, struct error *err)
{
    return dump_head(client, out, err) &&
           (!client_server(client)->mariadb || mariadb_keep_committed(client, out, err));
}

bool dump_pin_gtids(struct client *client, struct position *head, struct error *err)
{
    if (!client_server(client)->mariadb ||
        mariadb_gtids_at(client, head->file, head->offset, &head->gtids, err))
        return true;
    if (err->kind == ERROR_GAP)
        err->kind = ERROR_RETRY;
    return false;
}

/* A server ends a dump when another reader comes with the same id. No two live connections share a
 * connection id, and the high bits keep clear of the ids that people give to replicas. */
static bool choose_server_id(struct client *client, uint32_t *out, struct error *err)
{
    struct arena arena = {0};
    struct result ids = {0};
    bool ok = client_query(client, "SELECT CONNECTION_ID(), @@GLOBAL.server_id", &arena, &ids, err);
    if (ok && (ids.row_count != 1 || ids.column_count != 2 || !result_text(&ids, 0, 0) ||
               !result_text(&ids, 0, 1)))
        ok = error_set(err, ERROR_DATA, "%s does not give its server_id",
                       client_server(client)->address);
    if (ok) {
        *out = 0xc0000000U | (uint32_t)strtoull(result_text(&ids, 0, 0), NULL, 10);
        if (*out == strtoull(result_text(&ids, 0, 1), NULL, 10))
            *out ^= 0x40000000U;
    }
    arena_free(&arena);
    return ok;
}

static bool request(struct client *client, const char *file, uint64_t offset,
                    const struct span *gtids, bool wait_at_end, struct error *err)
{
    const char *checksum = client_server(client)->checksums ? "CRC32" : "NONE";
    char sql[sizeof SESSION_SQL + 2 * sizeof "CRC32"];
    (void)snprintf(sql, sizeof sql, SESSION_SQL, checksum, checksum);
    uint32_t server_id = 0;
    return client_execute(client, sql, err) && choose_server_id(client, &server_id, err) &&
           client_dump(client, file, offset, gtids, server_id, wait_at_end, err);
}

bool dump_check_offset(const char *file, uint64_t offset, struct error *err)
{
    if (offset <= DUMP_MAX_OFFSET)
        return true;
    error_set(err, ERROR_GAP, "cannot resume at offset %" PRIu64 " of binlog file \"%s\"", offset,
              file);
    error_detail(err, "Without GTIDs, a reader cannot ask for an offset beyond 4 GB.");
    return error_hint(err, "Turn gtid_mode on, or keep transactions under 3 GB.");
}

/* An incident has no GTID, so a dump by GTID could pass over one. */
static bool start_mariadb(struct client *client, const struct position *position, struct error *err)
{
    if (position->file[0] && position->offset <= DUMP_MAX_OFFSET) {
        struct gtid_set first = {0};
        bool kept = mariadb_gtids_at(client, position->file, EVENT_FIRST_OFFSET, &first, err);
        gtid_set_free(&first);
        if (kept)
            return request(client, position->file, position->offset, NULL, true, err);
        if (err->kind != ERROR_GAP)
            return false;
    }
    return mariadb_start_after(client, &position->gtids, err) &&
           request(client, "", EVENT_FIRST_OFFSET, NULL, true, err);
}

bool dump_start(struct client *client, const struct position *position, struct error *err)
{
    if (client_server(client)->mariadb)
        return start_mariadb(client, position, err);
    if (!position->has_gtids || !client_server(client)->gtids)
        return dump_check_offset(position->file, position->offset, err) &&
               request(client, position->file, position->offset, NULL, true, err);
    struct buffer encoded = {0};
    gtid_set_encode(&position->gtids, &encoded);
    struct span gtids = buffer_span(&encoded);
    bool ok = request(client, "", EVENT_FIRST_OFFSET, &gtids, true, err);
    buffer_free(&encoded);
    return ok;
}

bool dump_next(struct client *client, struct span *event, struct error *err)
{
    if (!client_next_event(client, event, err))
        return false;
    return event->size > 0 || error_set(err, ERROR_RETRY, "%s has stopped sending its binlog",
                                        client_server(client)->address);
}

/* Events that the server makes up or alters for the reader. */
static bool is_framing(const struct event *event)
{
    return event->type == EVENT_FORMAT || event->type == EVENT_HEARTBEAT ||
           event->type == EVENT_HEARTBEAT_V2 || event->type == EVENT_START_ENCRYPTION ||
           event->flags & EVENT_FLAG_ARTIFICIAL;
}

static bool visit_events(struct client *client, dump_visitor *visit, void *context,
                         struct error *err)
{
    struct binlog_format format = {.checksums = client_server(client)->checksums};
    while (true) {
        struct span bytes = {0};
        struct event event = {0};
        if (!client_next_event(client, &bytes, err))
            return false;
        if (!bytes.size)
            return true;
        if (!event_parse(&format, bytes, &event, err))
            return false;
        if (!is_framing(&event) && !visit(context, &event, bytes))
            return true;
    }
}

bool dump_scan(const struct dump_target *target, const char *file, uint64_t offset,
               dump_visitor *visit, void *context, struct error *err)
{
    struct client *client = client_open(target->options, target->host, target->stop, err);
    if (!client)
        return false;
    const struct server_info *server = client_server(client);
    bool ok = strcmp(server->identity, target->identity) == 0 ||
              error_set(err, ERROR_RETRY, "another server now answers at %s", server->address);
    ok = ok && request(client, file, offset, NULL, false, err) &&
         visit_events(client, visit, context, err);
    client_close(client);
    return ok;
}

static bool take_as_anchor(void *context, const struct event *event, struct span bytes)
{
    struct position *position = context;
    if (event->type == EVENT_ROTATE || event->type == EVENT_STOP ||
        event->end_offset > position->offset || event->end_offset < bytes.size)
        return false;
    memcpy(position->anchor.file, position->file, sizeof position->file);
    position->anchor.offset = event->end_offset - bytes.size;
    position->anchor.hash = position_hash_event(bytes);
    return event->end_offset < position->offset && event->end_offset < ANCHOR_SEARCH_BYTES;
}

bool dump_find_anchor(const struct source_options *options, const struct endpoint *host,
                      struct stop *stop, struct position *position, struct error *err)
{
    struct dump_target target = {options, host, stop, position->server};
    if (dump_scan(&target, position->file, EVENT_FIRST_OFFSET, take_as_anchor, position, err))
        return true;
    if (err->kind == ERROR_GAP) /* The file has just gone; the caller can take a newer position. */
        err->kind = ERROR_RETRY;
    return error_context(err, "cannot read the start of binlog file \"%s\"", position->file);
}
