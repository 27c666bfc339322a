/* The head says how far to read, and each segment's last sequence names the next. */
#include "journal/reader.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/pulse.h"
#include "journal/scan.h"
#include "journal/seek.h"

enum {
    OPEN_TRIES = 5,
    BLIND_WAIT_MS = 100,
};

struct journal_reader {
    struct folder folder;
    struct head head; /* with the mark's end, while that is later */
    struct journal_start start;
    uint64_t passed;
    const struct event *held; /* the first event, which the search for the start has read */

    struct scan scan;
    uint64_t final_size; /* of its file, once the journal has gone on to another; else 0 */

    int watch;      /* inotify, on the head; or -1 */
    int wakeups[2]; /* a stop can end a wait on a socket only */
};

static bool refresh(struct journal_reader *reader, struct error *err)
{
    struct head now;
    bool ok = head_read(&reader->folder, &now, err);
    if (!ok && err->kind != ERROR_MISSING)
        return false;
    if (!ok || now.id != reader->head.id || !folder_is_in_place(&reader->folder)) {
        error_set(err, ERROR_GAP, "the journal in %s was %s while it was read", reader->folder.path,
                  ok ? "replaced" : "removed");
        return error_hint(err, "Read the stream's new journal from its start.");
    }
    reader->head.first = now.first;
    if (now.end.last >= reader->head.end.last)
        reader->head.end = now.end;
    return true;
}

static bool lacks_events(struct journal_reader *reader, uint64_t sequence, struct error *err)
{
    if (!refresh(reader, err))
        return false;
    if (sequence < reader->head.first)
        return seek_expired(&reader->folder, &reader->head, sequence, err);
    error_set(err, ERROR_GAP, "the journal in %s lacks its events from number %" PRIu64 " on",
              reader->folder.path, sequence);
    error_detail(err, "The file %s is missing, or the one before it is cut short.",
                 segment_name(sequence).text);
    return seek_advise(&reader->folder, sequence, err);
}

static bool enter_segment(struct journal_reader *reader, uint64_t first, struct error *err)
{
    struct scan next;
    bool ok = scan_open(&next, &reader->folder, segment_name(first).text, err);
    if (ok && (next.header.journal_id != reader->head.id || next.passed + 1 != first))
        ok = refresh(reader, err) &&
             frame_damaged(&next.file, 0, "it belongs to another journal or place", err);
    if (!ok) {
        scan_close(&next);
        if (err->kind == ERROR_MISSING)
            return lacks_events(reader, first, err);
        return err->kind == ERROR_DATA && seek_advise(&reader->folder, first, err);
    }
    scan_close(&reader->scan);
    reader->scan = next;
    reader->final_size = 0;
    return true;
}

static bool find_limit(struct journal_reader *reader, uint64_t *limit, struct error *err)
{
    if (reader->scan.header.before.last + 1 == reader->head.end.segment) {
        *limit = reader->head.end.offset;
        return true;
    }
    struct file_facts facts = {.size = reader->final_size};
    if (!facts.size && !file_examine(&reader->scan.file, &facts, err))
        return false;
    *limit = reader->final_size = facts.size;
    return true;
}

/* The next event after `passed`, as far as the head that is known. */
static bool next_event(struct journal_reader *reader, const struct event **out, struct error *err)
{
    struct scan *scan = &reader->scan;
    *out = NULL;
    while (reader->passed < reader->head.end.last) {
        uint64_t first = 0;
        uint64_t limit = 0;
        if (!file_is_open(&scan->file) &&
            !(seek_segment(&reader->folder, reader->passed + 1, &first, err) &&
              enter_segment(reader, first, err)))
            return false;
        if (!find_limit(reader, &limit, err))
            return false;
        if (!scan_next(scan, limit, out, err))
            return seek_advise(&reader->folder, scan->header.before.last + 1, err);
        bool is_new = scan->passed > reader->passed;
        if (is_new)
            reader->passed = scan->passed;
        if (*out && is_new)
            return true;
        if (!*out && reader->passed < reader->head.end.last) {
            if (scan->passed == scan->header.before.last)
                return frame_damaged(&scan->file, scan->next_at, "the file is cut short", err) ||
                       seek_advise(&reader->folder, scan->passed + 1, err);
            if (!enter_segment(reader, scan->passed + 1, err))
                return false;
        }
        *out = NULL;
    }
    return true;
}

static bool is_before(struct journal_start start, const struct event *event)
{
    return (start.from == JOURNAL_FROM_VERSION && event->version < start.value) ||
           (start.from == JOURNAL_FROM_TIME && event->committed_us < start.value);
}

static bool next_wanted(struct journal_reader *reader, const struct event **out, struct error *err)
{
    do {
        if (!next_event(reader, out, err))
            return false;
    } while (*out && is_before(reader->start, *out));
    if (*out)
        reader->start.from = JOURNAL_FROM_SEQUENCE;
    return true;
}

static bool find_start(struct journal_reader *reader, struct span mark, struct error *err)
{
    struct head marked = {0};
    if (!head_read(&reader->folder, &reader->head, err) ||
        (mark.size && !mark_unpack(mark, &marked, err)))
        return false;
    if (marked.id == reader->head.id && marked.end.last > reader->head.end.last)
        reader->head.end = marked.end;
    if (!seek_start(&reader->folder, &reader->head, reader->start, &reader->passed, err))
        return false;
    /* Other starts are exact already. Their damage is for the first read to report. */
    if (reader->start.from == JOURNAL_FROM_VERSION || reader->start.from == JOURNAL_FROM_TIME)
        return next_wanted(reader, &reader->held, err);
    /* An open segment cannot expire under its reader. */
    if (reader->start.from == JOURNAL_FROM_START && reader->passed < reader->head.end.last)
        return enter_segment(reader, reader->passed + 1, err) || err->kind == ERROR_DATA;
    return true;
}

struct journal_reader *journal_reader_open(const char *dir, struct journal_start start,
                                           struct span mark, struct error *err)
{
    struct journal_reader *reader = mem_new(1, sizeof *reader);
    *reader = (struct journal_reader){.start = start, .watch = -1, .wakeups = {-1, -1}};
    if (folder_open(&reader->folder, dir, err)) {
        for (int tries = 0; tries < OPEN_TRIES; tries++) {
            if (find_start(reader, mark, err))
                return reader;
            if (start.from != JOURNAL_FROM_START || err->kind != ERROR_GAP)
                break;
        }
    } else if (err->kind == ERROR_MISSING) {
        journal_is_missing(dir, err);
    }
    journal_reader_close(reader);
    return NULL;
}

static void stop_watching(struct journal_reader *reader)
{
    int *fds[] = {&reader->watch, &reader->wakeups[0], &reader->wakeups[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (*fds[i] >= 0)
            close(*fds[i]);
        *fds[i] = -1;
    }
}

void journal_reader_close(struct journal_reader *reader)
{
    if (!reader)
        return;
    stop_watching(reader);
    scan_close(&reader->scan);
    folder_close(&reader->folder);
    free(reader);
}

bool journal_has_unconfirmed(const char *dir)
{
    struct folder folder;
    struct head head;
    struct error err;
    struct stat facts;
    bool has = folder_open(&folder, dir, &err) && head_read(&folder, &head, &err) &&
               (fstatat(folder.fd, segment_name(head.end.last + 1).text, &facts, 0) == 0 ||
                (fstatat(folder.fd, segment_name(head.end.segment).text, &facts, 0) == 0 &&
                 (uint64_t)facts.st_size > head.end.offset));
    folder_close(&folder);
    return has;
}

bool journal_read(struct journal_reader *reader, const struct event **out, struct error *err)
{
    *out = reader->held;
    reader->held = NULL;
    if (*out)
        return true;
    if (!next_wanted(reader, out, err))
        return false;
    if (*out)
        return true;
    if (!refresh(reader, err))
        return false;
    /* An idle reader must not keep an expired segment's space. */
    if (reader->scan.passed < reader->head.first && reader->passed == reader->head.end.last)
        scan_close(&reader->scan);
    return next_wanted(reader, out, err);
}

uint64_t journal_reader_passed(const struct journal_reader *reader)
{
    return reader->passed - (reader->held != NULL);
}

uint64_t journal_reader_id(const struct journal_reader *reader)
{
    return reader->head.id;
}

static bool start_watching(struct journal_reader *reader)
{
    char *path = mem_printf("%s/" FILE_HEAD, reader->folder.path);
    reader->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    bool ok = reader->watch >= 0 &&
              inotify_add_watch(reader->watch, path, IN_MODIFY | IN_ATTRIB) >= 0 &&
              socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, reader->wakeups) == 0;
    free(path);
    if (!ok)
        stop_watching(reader);
    return ok;
}

void journal_reader_wait(struct journal_reader *reader, int64_t timeout_ms, struct stop *stop)
{
    /* A new watch has missed what came since the last read, so the caller reads once more. A user
     * may have only so many watches. */
    if (reader->watch < 0) {
        if (!start_watching(reader))
            stop_sleep(stop, timeout_ms < BLIND_WAIT_MS ? timeout_ms : BLIND_WAIT_MS);
        return;
    }
    if (reader->held || reader->passed < reader->head.end.last)
        return;
    struct pollfd fds[] = {{reader->watch, POLLIN, 0}, {reader->wakeups[0], POLLIN, 0}};
    int ticket = stop_watch(stop, reader->wakeups[0]);
    pulse_excuse();
    poll(fds, COUNT_OF(fds), timeout_ms > INT32_MAX ? INT32_MAX : (int)timeout_ms);
    pulse_resume();
    stop_unwatch(stop, ticket);
    char events[1024];
    if (fds[1].revents || (fds[0].revents && read(reader->watch, events, sizeof events) < 0))
        stop_watching(reader);
}
