#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/servers.h"
#include "cli/signals.h"
#include "format/format.h"
#include "journal/journal.h"
#include "journal/reader.h"
#include "model/filter.h"

enum {
    SINK_PATIENCE_MS = 5000,
    JOURNAL_RETRY_MS = 100,
    PIPE_CHECK_MS = 500,
    WRITE_BYTES = 1 << 16,
};

struct tail {
    const struct invocation *invocation;
    struct arena arena;
    struct journal_start start;
    enum format format;
    struct patterns tables; /* none means all */
    bool follow;
    bool keys;

    struct stop *stop;
    struct buffer stream;
    struct formatter *formatter;
    struct journal_reader *reader;
    uint64_t last; /* the sequence after which it ends */
    struct buffer out;
    bool matched;
};

static bool choose_format(struct tail *tail, struct error *err)
{
    const char *name = arguments_get(tail->invocation->arguments, "--format");
    while (name && strcmp(format_names[tail->format], name) != 0)
        if (!format_names[++tail->format]) {
            error_set(err, ERROR_USAGE, "--format: there is no such format");
            return error_hint(err, "Give json, msgpack, debezium or wal2json.");
        }
    if (format_is_text(tail->format))
        return true;
    if (tail->keys || tail->invocation->json) {
        error_set(err, ERROR_USAGE, "%s does not go with --format %s",
                  tail->keys ? "--keys" : "--json", name);
        return error_hint(err, "Leave one of them out.");
    }
    if (!isatty(STDOUT_FILENO))
        return true;
    error_set(err, ERROR_USAGE, "--format %s is binary, and the output is a terminal", name);
    return error_hint(err, "Send it to a file or a pipe.");
}

static bool read_options(struct tail *tail, struct error *err)
{
    const struct arguments *arguments = tail->invocation->arguments;
    tail->follow = !arguments_get(arguments, "--no-follow");
    tail->keys = arguments_get(arguments, "--keys") != NULL;
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];
        if (strcmp(given->spec->name, "--table") == 0 &&
            !patterns_parse(&tail->arena, given->value, &tail->tables, err))
            return error_context(err, "--table");
    }
    if (!tail->tables.count && arguments_get(arguments, "--tables"))
        tail->tables = tail->invocation->settings->tables;
    const char *from = arguments_get(arguments, "--from");
    if (from && !journal_start_parse(from, &tail->start, err))
        return error_context(err, "--from");
    return choose_format(tail, err);
}

static bool inspect(const struct settings *settings, struct stop *stop, struct inspection *out,
                    struct error *err)
{
    struct servers servers;
    struct time_limit limit;
    servers_open(&servers, settings);
    time_limit_open(&limit, stop, SINK_PATIENCE_MS);
    struct sink *sink = servers.sink;
    struct sink_conn *conn = sink ? sink->ops->connect(sink, limit.stop, err) : NULL;
    bool ok = !sink || (conn && sink->ops->inspect(conn, out, err));
    if (conn)
        sink->ops->close(conn);
    time_limit_close(&limit);
    servers_close(&servers);
    return ok;
}

/* The checkpoint is stored just before the journal learns of it, and `wait` returns in between.
 * The warehouse's secrets are read apart, so that someone who may not see them gets the rest. */
static void fetch_checkpoint(const struct tail *tail, struct inspection *out)
{
    struct settings_request request = *tail->invocation->request;
    request.optional |= PART_WAREHOUSE;
    struct settings settings;
    struct error err;
    if (!settings_load(&request, &settings, &err) || !inspect(&settings, tail->stop, out, &err))
        log_failure(tail->invocation->settings->warehouse.text ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG,
                    "the newest events show only once the agent confirms them", &err);
    settings_free(&settings);
}

/* So that a slow reader of a busy stream ends too. Damage is reported when the reading gets there,
 * after the events before it. */
static uint64_t find_last(const char *dir, struct span mark)
{
    struct error err;
    struct journal_reader *reader =
        journal_reader_open(dir, (struct journal_start){.from = JOURNAL_FROM_END}, mark, &err);
    uint64_t last = reader ? journal_reader_passed(reader) : UINT64_MAX;
    journal_reader_close(reader);
    return last;
}

static bool open_reader(struct tail *tail, struct error *err)
{
    const char *dir = tail->invocation->settings->journal_dir;
    struct inspection seen = {0};
    if (journal_has_unconfirmed(dir))
        fetch_checkpoint(tail, &seen);
    struct span mark = buffer_span(&seen.checkpoint.journal);
    tail->last = tail->follow ? UINT64_MAX : find_last(dir, mark);
    tail->reader = journal_reader_open(dir, tail->start, mark, err);
    checkpoint_free(&seen.checkpoint);
    return tail->reader != NULL;
}

/* True with no reader after a stop. */
static bool await_journal(struct tail *tail, struct error *err)
{
    for (bool first = true; !open_reader(tail, err); first = false) {
        if (!tail->follow || err->kind != ERROR_MISSING)
            return false;
        if (first)
            log_info("waiting for a journal in \"%s\"", tail->invocation->settings->journal_dir);
        /* All that it will have is from now on. */
        if (tail->start.from == JOURNAL_FROM_END)
            tail->start.from = JOURNAL_FROM_START;
        if (!stop_sleep(tail->stop, JOURNAL_RETRY_MS))
            break;
    }
    return true;
}

/* With only --journal, the folder says whose it is. */
static bool open_formatter(struct tail *tail, struct error *err)
{
    const struct settings *settings = tail->invocation->settings;
    bool is_named = strcmp(settings->stream, SETTINGS_DEFAULT_STREAM) != 0;
    if ((is_named && !journal_check_owner(settings->journal_dir, settings->stream, err)) ||
        !journal_read_owner(settings->journal_dir, &tail->stream, err))
        return false;
    tail->formatter = formatter_new(tail->format, tail->stream.size ? buffer_text(&tail->stream)
                                                                    : settings->stream);
    return true;
}

static bool is_wanted(const struct tail *tail, const struct event *event)
{
    bool renamed = event->op == EVENT_SCHEMA && event->former.db && event->former.table;
    for (size_t i = 0; i < tail->tables.count; i++)
        if (filter_covers(tail->tables.items[i], event->schema->name, false) ||
            (renamed && filter_covers(tail->tables.items[i], event->former, false)))
            return true;
    return tail->tables.count == 0;
}

static void add_entry(struct tail *tail, struct span key, struct span body)
{
    if (tail->keys) {
        buffer_add(&tail->out, key.bytes, key.size);
        buffer_add_byte(&tail->out, '\t');
    }
    buffer_add(&tail->out, body.bytes, body.size);
    if (format_is_text(tail->format))
        buffer_add_byte(&tail->out, '\n');
}

static void add_event(struct tail *tail, const struct event *event)
{
    struct formatted formatted = format_event(tail->formatter, event);
    if (formatted.body.bytes)
        add_entry(tail, formatted.key, formatted.body);
    if (formatted.tombstone && tail->keys)
        add_entry(tail, formatted.key, (struct span){0});
    tail->matched = true;
}

/* A reader that has seen enough, such as head, raises the stop. */
static bool flush(struct tail *tail, struct error *err)
{
    size_t size = tail->out.size;
    tail->out.size = 0;
    for (size_t done = 0; done < size;) {
        ssize_t count = write(STDOUT_FILENO, tail->out.bytes + done, size - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EPIPE) {
            stop_raise(tail->stop);
            break;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return error_set(err, ERROR_SETUP, "cannot write the events: %s", strerror(errno));
        }
    }
    return true;
}

static void await_events(struct tail *tail)
{
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0)
        stop_raise(tail->stop); /* nobody reads the pipe any more */
    else
        journal_reader_wait(tail->reader, PIPE_CHECK_MS, tail->stop);
}

static bool print_events(struct tail *tail, struct error *err)
{
    bool ok = true;
    while (!stop_is_raised(tail->stop)) {
        const struct event *event = NULL;
        ok = journal_read(tail->reader, &event, err);
        if (!ok || (event ? event->sequence > tail->last : !tail->follow))
            break;
        if (event && is_wanted(tail, event))
            add_event(tail, event);
        if ((!event || tail->out.size >= WRITE_BYTES) && !flush(tail, err))
            return false;
        if (!event)
            await_events(tail);
    }
    return flush(tail, err) && ok;
}

static enum exit_status run_tail(const struct invocation *invocation)
{
    struct error err;
    struct tail tail = {.invocation = invocation, .stop = stop_new(NULL)};
    bool ok = read_options(&tail, &err);
    if (ok) {
        struct signals *signals = signals_open(tail.stop, STATUS_OK);
        ok = await_journal(&tail, &err) &&
             (!tail.reader || (open_formatter(&tail, &err) && print_events(&tail, &err)));
        if (ok && tail.tables.count && !tail.matched && !stop_is_raised(tail.stop))
            log_info("no event is of the tables that were asked for");
        signals_close(signals);
    }
    journal_reader_close(tail.reader);
    formatter_free(tail.formatter);
    buffer_free(&tail.stream);
    buffer_free(&tail.out);
    arena_free(&tail.arena);
    stop_free(tail.stop);
    return ok ? STATUS_OK : output_failure(&err);
}

const struct command tail_command = {
    .name = "tail",
    .summary = "print the journal's events, and follow it",
    .description =
        "Prints the journal's events in order, one a line, and waits for more. It needs\n"
        "only the journal's folder, so it works while the agent or a server is down.\n"
        "It keeps no cursor, and holds nothing back.\n",
    .examples = "  tailrace tail -c tailrace.conf --from end --table shop.orders\n"
                "  tailrace tail --journal /var/lib/tailrace/shop --no-follow\n"
                "  tailrace tail -c tailrace.conf --from 2025-01-31T09:30:00Z --format debezium\n",
    .options =
        (const struct option_spec[]){
            {"--from", "WHERE", "start (the default), end, a version or an ISO time", NULL},
            {"--format", "FORMAT", "json (the default), msgpack, debezium or wal2json", NULL},
            {"--table", "PATTERN...", "only these tables, as db.table; may be repeated", NULL},
            {"--keys", NULL, "put the key and a tab before each event; show tombstones", NULL},
            {"--no-follow", NULL, "exit at the journal's end", NULL},
            {0},
        },
    .required = PART_JOURNAL,
    .run = run_tail,
};
