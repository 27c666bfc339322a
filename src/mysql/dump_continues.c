/* Whether a server's binlog goes on from a position. The server's own checks are not enough: after
 * a reset it serves new transactions under the old GTIDs and offsets. */
#include "mysql/dump.h"

#include <inttypes.h>
#include <stdlib.h>

#include "mysql/dump_mariadb.h"

#define KEEP_LONGER "Keep binlogs for longer than tailrace may be stopped or behind."

struct inquiry {
    struct client *client;
    const char *address;
    struct dump_target target;
    const struct position *position;
    struct position head;
    struct arena arena;
    struct result files; /* names and sizes */
    bool anchor_matches;
};

static bool list_files(struct inquiry *q, struct error *err)
{
    return client_query(q->client, "SHOW BINARY LOGS", &q->arena, &q->files, err) ||
           error_context(err, "cannot list the binlog files");
}

/* 0 if the file is gone. The server lists one that was deleted behind its back with that size. */
static uint64_t file_size(const struct inquiry *q, const char *file)
{
    for (size_t i = 0; i < q->files.row_count && q->files.column_count >= 2; i++) {
        const char *name = result_text(&q->files, i, 0);
        const char *size = result_text(&q->files, i, 1);
        if (name && size && strcmp(name, file) == 0)
            return strtoull(size, NULL, 10);
    }
    return 0;
}

static bool was_reset(const struct inquiry *q, struct error *err)
{
    return error_set(err, ERROR_GAP, "the binlog of %s was reset, or restored to an earlier state",
                     q->address);
}

/* Fails if the binlog has never come as far as a place that was read from it. */
static bool check_reached(const struct inquiry *q, const char *file, uint64_t offset,
                          struct error *err)
{
    uint64_t size = file_size(q, file);
    if (position_compare_places(file, 0, q->head.file, 0) > 0) {
        was_reset(q, err);
        return error_detail(err, "The stream had reached file \"%s\", but the newest is \"%s\".",
                            file, q->head.file);
    }
    if (size && size < offset) {
        was_reset(q, err);
        return error_detail(err,
                            "The stream had reached offset %" PRIu64
                            " of \"%s\", which has %" PRIu64 " bytes.",
                            offset, file, size);
    }
    return true;
}

/* Scans from a place, unless the protocol cannot ask for it or its file is purged, even meanwhile.
 */
static bool scan_if_kept(struct inquiry *q, const char *file, uint64_t offset, dump_visitor *visit,
                         bool *scanned, struct error *err)
{
    *scanned = false;
    if (!file_size(q, file) || offset > DUMP_MAX_OFFSET)
        return true;
    if (dump_scan(&q->target, file, offset, visit, q, err)) {
        *scanned = true;
        return true;
    }
    return err->kind == ERROR_GAP && list_files(q, err) && !file_size(q, file);
}

static bool compare_with_anchor(void *context, const struct event *event, struct span bytes)
{
    (void)event;
    struct inquiry *q = context;
    q->anchor_matches = position_hash_event(bytes) == q->position->anchor.hash;
    return false;
}

static bool check_anchor(struct inquiry *q, struct error *err)
{
    const struct anchor *anchor = &q->position->anchor;
    if (!anchor->file[0])
        return true;
    if (!check_reached(q, anchor->file, anchor->offset + EVENT_HEADER_BYTES, err))
        return false;
    bool scanned = false;
    if (scan_if_kept(q, anchor->file, anchor->offset, compare_with_anchor, &scanned, err)) {
        if (!scanned || q->anchor_matches)
            return true;
    } else if (err->kind != ERROR_GAP && err->kind != ERROR_DATA) {
        return false; /* Those two are what a start in the middle of an event gives. */
    }
    was_reset(q, err);
    return error_detail(
        err, "The event at offset %" PRIu64 " of \"%s\" is not the one that the stream read there.",
        anchor->offset, anchor->file);
}

static bool is_before_transaction(void *context, const struct event *event, struct span bytes)
{
    (void)context;
    (void)bytes;
    return event->type != EVENT_GTID && event->type != EVENT_TAGGED_GTID;
}

/* A dump by GTID passes in silence over whole files that were written while gtid_mode was off. A
 * dump by offset is refused at their first transaction. Changing the mode starts a new file. */
static bool check_none_anonymous(struct inquiry *q, struct error *err)
{
    const struct position *position = q->position;
    bool scanned = false;
    if (strcmp(position->file, q->head.file) == 0 ||
        scan_if_kept(q, position->file, position->offset, is_before_transaction, &scanned, err))
        return true;
    return error_context(err, "cannot follow the binlog of %s by GTID", q->address);
}

static bool read_purged(struct inquiry *q, struct gtid_set *out, struct error *err)
{
    if (client_server(q->client)->mariadb) {
        if (!list_files(q, err))
            return false;
        const char *oldest = q->files.row_count ? result_text(&q->files, 0, 0) : NULL;
        return mariadb_gtids_at(q->client, oldest ? oldest : "", EVENT_FIRST_OFFSET, out, err);
    }
    struct result result = {0};
    if (!client_query(q->client, "SELECT @@GLOBAL.gtid_purged", &q->arena, &result, err))
        return false;
    const char *text = result.row_count && result.column_count ? result_text(&result, 0, 0) : NULL;
    if (!text)
        return error_set(err, ERROR_DATA, "%s does not give its gtid_purged", q->address);
    return gtid_set_parse(out, text, err);
}

/* The anchor is in the last transaction read, so a purge that took its file took all that was read.
 * If the server still has some of those GTIDs, it has given them to other transactions. */
static bool reuses_gtids(const struct inquiry *q, const struct gtid_set *purged)
{
    const struct position *position = q->position;
    const char *oldest = q->files.row_count ? result_text(&q->files, 0, 0) : NULL;
    return oldest && position->anchor.file[0] && strcmp(position->server, q->head.server) == 0 &&
           position_compare_places(position->anchor.file, 0, oldest, 0) < 0 &&
           !gtid_set_has_all(purged, &position->gtids);
}

static bool check_not_purged(struct inquiry *q, struct error *err)
{
    struct gtid_set purged = {0};
    bool ok = read_purged(q, &purged, err);
    if (ok && !gtid_set_has_all(&q->position->gtids, &purged)) {
        error_set(err, ERROR_GAP, "%s has purged transactions that the stream has not read",
                  q->address);
        struct buffer shown = {0};
        gtid_set_format(&purged, &shown);
        error_detail(err, "Its binlog starts after %.400s.", buffer_text(&shown));
        buffer_free(&shown);
        ok = error_hint(err, KEEP_LONGER);
    } else if (ok && reuses_gtids(q, &purged)) {
        was_reset(q, err);
        ok = error_detail(err, "File \"%s\" is gone, but its transactions do not count as purged.",
                          q->position->anchor.file);
    }
    gtid_set_free(&purged);
    return ok;
}

static bool check_by_gtids(struct inquiry *q, bool same_server, bool *behind, struct error *err)
{
    if (!check_not_purged(q, err))
        return false;
    /* The log can send a transaction a moment before gtid_executed shows it. */
    if (q->anchor_matches || gtid_set_has_all(&q->head.gtids, &q->position->gtids))
        return !same_server || check_none_anonymous(q, err);
    if (same_server) { /* Waiting would only let it use the same GTIDs again. */
        was_reset(q, err);
        return error_detail(err, "It lacks transactions that the stream has read from it.");
    }
    *behind = true;
    error_set(err, ERROR_GAP, "%s lacks transactions that the stream has read", q->address);
    return error_detail(err, "It is a replica that is behind, or they were lost in a failover.");
}

static bool check_by_file(const struct inquiry *q, bool same_server, struct error *err)
{
    const struct position *position = q->position;
    if (!same_server) {
        error_set(err, ERROR_GAP, "%s is another server than the one that the stream has read",
                  q->address);
        error_detail(err,
                     "It is %s, not %s, and without GTIDs a position holds on one server only.",
                     q->head.server, position->server);
        return error_hint(err, "Turn gtid_mode on, so that the stream can follow a failover.");
    }
    if (!file_size(q, position->file)) {
        error_set(err, ERROR_GAP, "%s has purged binlog file \"%s\", which the stream still needs",
                  q->address, position->file);
        return error_hint(err, KEEP_LONGER);
    }
    return dump_check_offset(position->file, position->offset, err);
}

static bool check_mariadb(struct inquiry *q, bool same_server, bool *behind, struct error *err)
{
    const struct position *position = q->position;
    if (same_server && file_size(q, position->file))
        return true;
    if (!position->has_gtids || position->gtids.origin_count)
        return error_set(err, ERROR_GAP, "%s is MariaDB, but the stream has read MySQL",
                         q->address);
    return check_not_purged(q, err) &&
           mariadb_check_history(q->client, position, &q->head, behind, err);
}

static bool inquire(struct inquiry *q, bool *behind, struct error *err)
{
    const struct position *position = q->position;
    if (!dump_head(q->client, &q->head, err))
        return false;
    bool same_server = strcmp(position->server, q->head.server) == 0;
    if (same_server &&
        !(list_files(q, err) && check_reached(q, position->file, position->offset, err) &&
          check_anchor(q, err)))
        return false;
    if (client_server(q->client)->mariadb)
        return check_mariadb(q, same_server, behind, err);
    if (position->has_gtids && q->head.has_gtids)
        return check_by_gtids(q, same_server, behind, err);
    return check_by_file(q, same_server, err);
}

bool dump_continues(struct client *client, const struct source_options *options,
                    const struct endpoint *host, struct stop *stop, const struct position *position,
                    bool *behind, struct error *err)
{
    struct inquiry inquiry = {
        .client = client,
        .address = client_server(client)->address,
        .target = {options, host, stop, position->server},
        .position = position,
    };
    *behind = false;
    bool ok = inquire(&inquiry, behind, err);
    position_free(&inquiry.head);
    arena_free(&inquiry.arena);
    return ok;
}
