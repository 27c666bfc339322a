/* Committed transactions on their way from the reader's thread to the applier's, bounded in
 * bytes. It is also what the applier sleeps on. */
#pragma once

#include "model/source.h"
#include "pipeline/spill.h"

/* Whole transactions: those in `records`, of which the last may go on in `spill`. */
struct segment {
    struct segment *next;
    struct buffer records;
    struct spill *spill;
    struct buffer position; /* after them; empty if this only carries news */
    int64_t time_us;
    struct survey *survey; /* news: the log has connected */
    struct error *failure; /* news: the log has failed */
    bool fatal;            /* and will not try again */
};

struct feed;

struct feed *feed_new(uint64_t max_bytes);
void feed_free(struct feed *feed);

/* Adds one transaction, made of `parts` and then `spill`, which it takes over. Waits for room;
 * false once the feed is closed. */
MUST_CHECK bool feed_add(struct feed *feed, const struct span *parts, size_t part_count,
                         struct spill *spill, const char *position, int64_t time_us);

/* Both copy their struct; the survey's arena is taken over. */
void feed_add_survey(struct feed *feed, const struct survey *survey);
void feed_add_failure(struct feed *feed, const struct error *failure, bool fatal);

/* Whether the oldest segment is one with no records. */
bool feed_has_only_news_next(struct feed *feed);

/* The oldest segment, or NULL. The caller frees it. */
struct segment *feed_take(struct feed *feed);
uint64_t segment_bytes(const struct segment *segment);
void segment_free(struct segment *segment);

/* Returns when the feed holds a segment, or with `until_full` has no more room; or on feed_wake
 * from any thread; or, with false, after timeout_ms. */
bool feed_wait(struct feed *feed, bool until_full, int64_t timeout_ms);
void feed_wake(struct feed *feed);

void feed_close(struct feed *feed);
