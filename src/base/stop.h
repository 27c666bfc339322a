/* Asks threads to stop, and wakes those that sleep or wait on a socket. Thread-safe.
 * A NULL stop is one that is never raised. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct stop;

/* Raising `parent` raises the new one too. Free a child before its parent. */
struct stop *stop_new(struct stop *parent);
void stop_free(struct stop *stop);

void stop_raise(struct stop *stop);
bool stop_is_raised(const struct stop *stop);

/* False if the stop was raised, which ends the sleep. */
bool stop_sleep(struct stop *stop, int64_t duration_ms);

/* Raising shuts the socket down, so a blocked read or write fails. The stop holds its own
 * descriptor, because client libraries close theirs without notice: pass the returned ticket to
 * stop_unwatch when the connection is closed. */
int stop_watch(struct stop *stop, int socket);
void stop_unwatch(struct stop *stop, int ticket);

/* Waits on a condition for at most timeout_ms of the monotonic clock; false on time-out. */
bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t timeout_ms);

/* The pause before the next retry: 100 ms, then doubling up to max_ms. Start *delay_ms at 0. */
int64_t backoff_next(int64_t *delay_ms, int64_t max_ms);

/* The name, of up to 15 bytes, shows in top and perf. Aborts if it cannot, like a failed
 * allocation. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *context);

/* The same, with every signal blocked in the new thread. */
pthread_t thread_start_masked(const char *name, void *(*run)(void *), void *context);

/* Raises the stop, waits for the thread that obeys it, and frees the stop. */
void thread_end(pthread_t thread, struct stop *stop);

/* A stop that raises itself after a while. It must not be moved while it is open. */
struct time_limit {
    struct stop *stop;
    int64_t duration_ms;
    pthread_t thread;
};

void time_limit_open(struct time_limit *limit, struct stop *parent, int64_t duration_ms);
void time_limit_close(struct time_limit *limit);
