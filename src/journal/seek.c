#include "journal/seek.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "journal/segment.h"

#define EXPIRED_HINT                                                                        \
    "`--from start` gives the oldest event that is kept, to `tail` or to `replay OUTPUT`. " \
    "`resnapshot` sends a table's rows again. Raise journal.keep or max_size to keep more."

static bool take_digits(const char **text, size_t count, unsigned max, unsigned *out)
{
    for (*out = 0; count > 0; count--) {
        if (!isdigit((unsigned char)**text))
            return false;
        *out = *out * 10 + (unsigned)(*(*text)++ - '0');
    }
    return *out <= max;
}

/* HH:MM[:SS[.FRACTION]] */
static bool take_clock(const char **text, struct civil_time *time)
{
    if (!take_digits(text, 2, 23, &time->hour) || !text_take_one(text, ":") ||
        !take_digits(text, 2, 59, &time->minute))
        return false;
    if (!text_take_one(text, ":"))
        return true;
    if (!take_digits(text, 2, 59, &time->second))
        return false;
    if (!text_take_one(text, ".,"))
        return true;
    const char *first = *text;
    for (unsigned unit = 100000; isdigit((unsigned char)**text); unit /= 10)
        time->microsecond += unit * (unsigned)(*(*text)++ - '0');
    return *text > first;
}

/* Nothing, Z, or +HH[[:]MM] */
static bool take_zone(const char **text, int64_t *east_us)
{
    unsigned hours = 0;
    unsigned minutes = 0;
    text_take_one(text, " ");
    int64_t sign = **text == '-' ? -1 : 1;
    if (text_take_one(text, "Zz") || !text_take_one(text, "+-"))
        return true;
    if (!take_digits(text, 2, 23, &hours) ||
        ((text_take_one(text, ":") || **text) && !take_digits(text, 2, 59, &minutes)))
        return false;
    *east_us = sign * (hours * 60 + minutes) * 60000000;
    return true;
}

static bool parse_time(const char *text, int64_t *out)
{
    struct civil_time time = {0};
    int64_t east_us = 0;
    if (!take_digits(&text, 4, 9999, &time.year) || !text_take_one(&text, "-") ||
        !take_digits(&text, 2, 12, &time.month) || !text_take_one(&text, "-") ||
        !take_digits(&text, 2, 31, &time.day) ||
        (text_take_one(&text, "Tt ") &&
         !(take_clock(&text, &time) && take_zone(&text, &east_us))) ||
        *text)
        return false;
    struct value value = value_from_civil(TYPE_TIMESTAMP, &time);
    *out = value.integer - east_us;
    return value.kind == VALUE_INT;
}

bool journal_start_parse(const char *text, struct journal_start *out, struct error *err)
{
    size_t digits = strspn(text, "0123456789");
    *out = (struct journal_start){JOURNAL_FROM_TIME, 0};
    if (strcmp(text, "start") == 0) {
        out->from = JOURNAL_FROM_START;
    } else if (strcmp(text, "end") == 0) {
        out->from = JOURNAL_FROM_END;
    } else if (digits && !text[digits] && strtoull(text, NULL, 10) <= INT64_MAX) {
        *out = (struct journal_start){JOURNAL_FROM_VERSION, strtoll(text, NULL, 10)};
    } else if (!parse_time(text, &out->value)) {
        error_set(err, ERROR_USAGE, "\"%.100s\" is no place in the journal", text);
        return error_hint(err, "Give start, end, an event's version, or a time such as "
                               "2025-01-31T09:30:00Z, which is in UTC if it has no zone.");
    }
    return true;
}

bool seek_expired(const struct folder *folder, const struct head *head, uint64_t sequence,
                  struct error *err)
{
    error_set(err, ERROR_GAP,
              "events %" PRIu64 " to %" PRIu64 " have expired from the journal in %s", sequence,
              head->first - 1, folder->path);
    return error_hint(err, EXPIRED_HINT);
}

static bool lies_after(struct journal_start start, const struct journal_end *end)
{
    return end->last == 0 ||
           start.value > (start.from == JOURNAL_FROM_VERSION ? end->version : end->latest_us);
}

/* From the newest back, so that damage before the start is never met. */
static bool seek_by_headers(const struct folder *folder, const struct head *head,
                            struct journal_start start, uint64_t *passed, struct error *err)
{
    struct arena arena = {0};
    uint64_t *firsts = NULL;
    size_t count = 0;
    bool found = lies_after(start, &head->end);
    bool ok = found || segment_list(folder, &arena, &firsts, &count, err);
    *passed = head->end.last;
    while (ok && !found && count-- > 0 && firsts[count] >= head->first) {
        struct segment_header header;
        struct file_facts facts;
        if (firsts[count] > head->end.last)
            continue;
        *passed = firsts[count] - 1;
        if (segment_examine(folder, firsts[count], &header, &facts, err))
            found = lies_after(start, &header.before);
        else
            ok = err->kind == ERROR_MISSING || seek_advise(folder, firsts[count], err);
    }
    arena_free(&arena);
    if (!ok || found)
        return ok;
    error_set(err, ERROR_GAP, "the journal in %s no longer has all events from that %s on",
              folder->path, start.from == JOURNAL_FROM_VERSION ? "version" : "time");
    return error_hint(err, EXPIRED_HINT);
}

bool seek_start(const struct folder *folder, const struct head *head, struct journal_start start,
                uint64_t *passed, struct error *err)
{
    switch (start.from) {
    case JOURNAL_FROM_START:
        *passed = head->first - 1;
        return true;
    case JOURNAL_FROM_END:
        *passed = head->end.last;
        return true;
    case JOURNAL_FROM_SEQUENCE:
        *passed = start.value > 0 ? (uint64_t)start.value - 1 : 0;
        return *passed + 1 >= head->first || seek_expired(folder, head, *passed + 1, err);
    default:
        return seek_by_headers(folder, head, start, passed, err);
    }
}

/* The segments on either side of the sequence; each is left as it is if there is none. */
static bool find_neighbours(const struct folder *folder, uint64_t sequence, uint64_t *holder,
                            uint64_t *next, struct error *err)
{
    struct arena arena = {0};
    uint64_t *firsts = NULL;
    size_t count = 0;
    bool ok = segment_list(folder, &arena, &firsts, &count, err);
    while (count > 0 && firsts[count - 1] > sequence)
        *next = firsts[--count];
    if (count > 0)
        *holder = firsts[count - 1];
    arena_free(&arena);
    return ok;
}

bool seek_segment(const struct folder *folder, uint64_t sequence, uint64_t *first,
                  struct error *err)
{
    uint64_t next = 0;
    *first = sequence;
    return find_neighbours(folder, sequence, first, &next, err);
}

bool seek_advise(const struct folder *folder, uint64_t sequence, struct error *err)
{
    uint64_t holder = 0;
    uint64_t next = 0;
    struct segment_header header;
    struct file_facts facts;
    struct error ignored;
    if (err->kind != ERROR_DATA && err->kind != ERROR_GAP)
        return false;
    if (find_neighbours(folder, sequence, &holder, &next, &ignored) && next &&
        segment_examine(folder, next, &header, &facts, &ignored))
        return error_hint(err,
                          "Restore the file from a backup. Or pass it by with `--from %" PRId64
                          "` to `tail` or `replay OUTPUT`, and run `resnapshot --all` to send the "
                          "rows again.",
                          header.before.version + 1);
    return error_hint(err, "Restore the file from a backup. Or restart `tailrace run`, pass it by "
                           "with `--from end` to `tail` or `replay OUTPUT`, and run "
                           "`resnapshot --all` to send the rows again.");
}
