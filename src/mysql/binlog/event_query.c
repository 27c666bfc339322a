/* A logged statement, and the session in which it ran. */
#include "mysql/binlog/event.h"

enum status_code {
    STATUS_OPTIONS,
    STATUS_SQL_MODE,
    STATUS_OLD_CATALOG,
    STATUS_AUTO_INCREMENT,
    STATUS_COLLATIONS,
    STATUS_TIME_ZONE,
    STATUS_CATALOG,
    STATUS_LOCALE,
    STATUS_DB_COLLATION,
    STATUS_UPDATED_TABLES,
    STATUS_SOURCE_SIZE,
    STATUS_INVOKER,
    STATUS_WRITTEN_DBS,
    STATUS_MICROSECONDS,
    STATUS_EXPLICIT_TIMESTAMPS = 16,
    STATUS_XID,
    STATUS_UTF8MB4_COLLATION,
};

enum {
    MAX_WRITTEN_DBS = 16, /* a higher count says that there were too many to list */
    MARIADB_OPTION_EXPLICIT_TIMESTAMPS = 1 << 24,
    MARIADB_LOGS_EXPLICIT_TIMESTAMPS_SINCE = 101001,
};

static bool skip_text(struct cursor *in)
{
    uint8_t size = 0;
    return cursor_byte(in, &size) && cursor_skip(in, size);
}

static bool parse_written_dbs(struct cursor *in, struct query_event *out)
{
    uint8_t count = 0;
    if (!cursor_byte(in, &count))
        return false;
    if (count > MAX_WRITTEN_DBS)
        return true;
    struct cursor start = *in;
    bool all_named = count > 0;
    for (uint8_t i = 0; i < count; i++) {
        size_t size = strnlen((const char *)in->next, in->left);
        if (!cursor_skip(in, size + 1))
            return false;
        all_named = all_named && size > 0;
    }
    out->written_dbs_known = all_named;
    out->written_dbs = (struct span){start.next, start.left - in->left};
    return true;
}

/* The settings that bear on an ALTER. */
static bool parse_setting(const struct binlog_format *format, struct cursor *in, uint8_t code,
                          struct query_event *out)
{
    uint64_t number = 0;
    if (!cursor_le(in,
                   code == STATUS_OPTIONS             ? 4
                   : code == STATUS_UTF8MB4_COLLATION ? 2
                                                      : 1,
                   &number))
        return false;
    if (code == STATUS_TIME_ZONE) {
        out->time_zone.size = number;
        return cursor_take(in, number, &out->time_zone.bytes);
    }
    if (code == STATUS_UTF8MB4_COLLATION) {
        out->utf8mb4_collation = (uint16_t)number;
    } else if (code == STATUS_EXPLICIT_TIMESTAMPS) {
        out->explicit_timestamps_known = true;
        out->explicit_timestamps = number;
    } else if (format->mariadb &&
               format->server_version >= MARIADB_LOGS_EXPLICIT_TIMESTAMPS_SINCE) {
        out->explicit_timestamps_known = true;
        out->explicit_timestamps = number & MARIADB_OPTION_EXPLICIT_TIMESTAMPS;
    }
    return true;
}

static bool parse_variable(const struct binlog_format *format, struct cursor *in, uint8_t code,
                           struct query_event *out)
{
    uint64_t collations = 0;
    switch (code) {
    case STATUS_SQL_MODE:
        return cursor_le(in, 8, &out->sql_mode);
    case STATUS_COLLATIONS: /* the client's, the connection's and the server's */
        if (!cursor_le(in, 6, &collations))
            return false;
        out->client_collation = (uint16_t)collations;
        out->connection_collation = (uint16_t)(collations >> 16);
        return true;
    case STATUS_WRITTEN_DBS:
        return parse_written_dbs(in, out);
    case STATUS_LOCALE:
    case STATUS_DB_COLLATION:
        return cursor_skip(in, 2);
    case STATUS_OPTIONS:
    case STATUS_TIME_ZONE:
    case STATUS_EXPLICIT_TIMESTAMPS:
    case STATUS_UTF8MB4_COLLATION:
        return parse_setting(format, in, code, out);
    case STATUS_MICROSECONDS:
        return cursor_skip(in, 3);
    case STATUS_AUTO_INCREMENT:
    case STATUS_SOURCE_SIZE:
        return cursor_skip(in, 4);
    case STATUS_UPDATED_TABLES:
    case STATUS_XID:
        return cursor_skip(in, 8);
    case STATUS_CATALOG:
        return skip_text(in);
    case STATUS_OLD_CATALOG:
        return skip_text(in) && cursor_skip(in, 1);
    case STATUS_INVOKER: /* a user and a host */
        if (!skip_text(in))
            return false;
        return skip_text(in);
    default: /* Servers write newer variables last, so that a reader can stop here. */
        return cursor_skip(in, in->left);
    }
}

/* The post-header starts with thread id 4, duration 4, database size 1, error code 2 and status
 * size 2. After it come the status variables, the database, a NUL and the text. */
bool event_query(const struct binlog_format *format, const struct event *event,
                 struct query_event *out, struct error *err)
{
    *out = (struct query_event){0};
    struct cursor in = event->body;
    struct cursor head = {0};
    struct cursor status = {0};
    uint8_t db_size = 0;
    uint64_t error_code = 0;
    uint64_t status_size = 0;
    bool ok = cursor_split(&in, format->post_header_sizes[event->type], &head) &&
              cursor_skip(&head, 8) && cursor_byte(&head, &db_size) &&
              cursor_le(&head, 2, &error_code) && cursor_le(&head, 2, &status_size) &&
              cursor_split(&in, status_size, &status) &&
              cursor_take(&in, db_size, &out->db.bytes) && cursor_skip(&in, 1);
    for (uint8_t code = 0; ok && cursor_byte(&status, &code);)
        ok = parse_variable(format, &status, code, out);
    if (!ok)
        return error_set(err, ERROR_DATA, "a binlog query event is damaged");
    out->db.size = db_size;
    out->text = (struct span){in.next, in.left};
    out->error_code = (uint16_t)error_code;
    return true;
}
