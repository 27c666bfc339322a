#include "pipeline/feed.h"

#include <stdlib.h>

#include "base/mem.h"

enum {
    /* Small enough that memory returns while a batch is being applied. */
    SEGMENT_BYTES = 512 * 1024,
};

struct feed {
    pthread_mutex_t mutex;
    pthread_cond_t filled;
    pthread_cond_t drained;
    struct segment *first;
    struct segment *last;
    uint64_t bytes;
    uint64_t max_bytes;
    bool until_full;
    bool woken;
    bool closed;
};

struct feed *feed_new(uint64_t max_bytes)
{
    struct feed *feed = mem_new(1, sizeof *feed);
    pthread_mutex_init(&feed->mutex, NULL);
    pthread_cond_init(&feed->filled, NULL);
    pthread_cond_init(&feed->drained, NULL);
    feed->max_bytes = max_bytes;
    return feed;
}

void feed_free(struct feed *feed)
{
    for (struct segment *segment; (segment = feed_take(feed));)
        segment_free(segment);
    pthread_cond_destroy(&feed->drained);
    pthread_cond_destroy(&feed->filled);
    pthread_mutex_destroy(&feed->mutex);
    free(feed);
}

uint64_t segment_bytes(const struct segment *segment)
{
    return segment->records.size + (segment->spill ? spill_size(segment->spill) : 0);
}

void segment_free(struct segment *segment)
{
    buffer_free(&segment->records);
    buffer_free(&segment->position);
    spill_close(segment->spill);
    if (segment->survey)
        arena_free(&segment->survey->arena);
    free(segment->survey);
    free(segment->failure);
    free(segment);
}

static struct segment *append(struct feed *feed)
{
    struct segment *segment = mem_new(1, sizeof *segment);
    *(feed->last ? &feed->last->next : &feed->first) = segment;
    feed->last = segment;
    return segment;
}

static bool is_ready(const struct feed *feed)
{
    return feed->woken || (feed->until_full ? feed->bytes >= feed->max_bytes : feed->first != NULL);
}

static void notify_and_unlock(struct feed *feed)
{
    bool ready = is_ready(feed);
    pthread_mutex_unlock(&feed->mutex);
    if (ready)
        pthread_cond_signal(&feed->filled);
}

/* A full segment means a backlog, so the next gets all its room at once, and never moves. */
static struct segment *segment_with_room(struct feed *feed, size_t size)
{
    struct segment *last = feed->last;
    if (!last || !last->position.size || last->spill)
        return append(feed);
    if (last->records.size + size <= SEGMENT_BYTES)
        return last;
    struct segment *segment = append(feed);
    buffer_reserve(&segment->records, size < SEGMENT_BYTES / 8 ? SEGMENT_BYTES : size);
    return segment;
}

bool feed_add(struct feed *feed, const struct span *parts, size_t part_count, struct spill *spill,
              const char *position, int64_t time_us)
{
    pthread_mutex_lock(&feed->mutex);
    while (feed->bytes >= feed->max_bytes && !feed->closed)
        pthread_cond_wait(&feed->drained, &feed->mutex);
    bool open = !feed->closed;
    size_t size = 0;
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].size;
    struct segment *segment = segment_with_room(feed, size);
    feed->bytes -= segment_bytes(segment);
    for (size_t i = 0; i < part_count; i++)
        buffer_add(&segment->records, parts[i].bytes, parts[i].size);
    segment->spill = spill;
    feed->bytes += segment_bytes(segment);
    segment->position.size = 0;
    buffer_add_text(&segment->position, position);
    if (time_us > segment->time_us)
        segment->time_us = time_us;
    notify_and_unlock(feed);
    return open;
}

void feed_add_survey(struct feed *feed, const struct survey *survey)
{
    struct survey *copy = mem_new(1, sizeof *copy);
    *copy = *survey;
    pthread_mutex_lock(&feed->mutex);
    append(feed)->survey = copy;
    feed->woken = true;
    notify_and_unlock(feed);
}

void feed_add_failure(struct feed *feed, const struct error *failure, bool fatal)
{
    struct error *copy = mem_new(1, sizeof *copy);
    *copy = *failure;
    pthread_mutex_lock(&feed->mutex);
    struct segment *segment = feed->last;
    /* A stalled applier needs only the latest of a run of failures. */
    if (segment && segment->failure)
        free(segment->failure);
    else
        segment = append(feed);
    segment->failure = copy;
    segment->fatal = fatal;
    feed->woken = true;
    notify_and_unlock(feed);
}

bool feed_has_only_news_next(struct feed *feed)
{
    pthread_mutex_lock(&feed->mutex);
    bool only_news = feed->first && !segment_bytes(feed->first);
    pthread_mutex_unlock(&feed->mutex);
    return only_news;
}

struct segment *feed_take(struct feed *feed)
{
    pthread_mutex_lock(&feed->mutex);
    struct segment *segment = feed->first;
    if (segment) {
        feed->first = segment->next;
        if (!feed->first)
            feed->last = NULL;
        feed->bytes -= segment_bytes(segment);
        pthread_cond_signal(&feed->drained);
    }
    pthread_mutex_unlock(&feed->mutex);
    return segment;
}

bool feed_wait(struct feed *feed, bool until_full, int64_t timeout_ms)
{
    pthread_mutex_lock(&feed->mutex);
    feed->until_full = until_full;
    if (!is_ready(feed) && timeout_ms > 0)
        condition_wait(&feed->filled, &feed->mutex, timeout_ms);
    bool ready = is_ready(feed);
    feed->woken = false;
    pthread_mutex_unlock(&feed->mutex);
    return ready;
}

void feed_wake(struct feed *feed)
{
    pthread_mutex_lock(&feed->mutex);
    feed->woken = true;
    notify_and_unlock(feed);
}

void feed_close(struct feed *feed)
{
    pthread_mutex_lock(&feed->mutex);
    feed->closed = true;
    pthread_cond_signal(&feed->drained);
    pthread_mutex_unlock(&feed->mutex);
}
