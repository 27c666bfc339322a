#include "base/stop.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/pulse.h"

struct stop {
    atomic_bool raised;
    struct stop *parent;
    struct stop *children;
    struct stop *sibling;
    int *sockets;
    size_t socket_count;
};

/* Stops are few and change rarely, so one lock serves the whole tree. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t raised = PTHREAD_COND_INITIALIZER;

struct stop *stop_new(struct stop *parent)
{
    struct stop *stop = mem_new(1, sizeof *stop);
    if (parent) {
        pthread_mutex_lock(&mutex);
        stop->raised = stop_is_raised(parent);
        stop->parent = parent;
        stop->sibling = parent->children;
        parent->children = stop;
        pthread_mutex_unlock(&mutex);
    }
    return stop;
}

void stop_free(struct stop *stop)
{
    if (!stop)
        return;
    if (stop->parent) {
        pthread_mutex_lock(&mutex);
        struct stop **link = &stop->parent->children;
        while (*link != stop)
            link = &(*link)->sibling;
        *link = stop->sibling;
        pthread_mutex_unlock(&mutex);
    }
    free(stop->sockets);
    free(stop);
}

static void raise_tree(struct stop *stop)
{
    stop->raised = true;
    for (size_t i = 0; i < stop->socket_count; i++)
        shutdown(stop->sockets[i], SHUT_RDWR);
    for (struct stop *child = stop->children; child; child = child->sibling)
        raise_tree(child);
}

void stop_raise(struct stop *stop)
{
    pthread_mutex_lock(&mutex);
    raise_tree(stop);
    pthread_cond_broadcast(&raised);
    pthread_mutex_unlock(&mutex);
}

bool stop_is_raised(const struct stop *stop)
{
    return stop && stop->raised;
}

bool stop_sleep(struct stop *stop, int64_t duration_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + duration_ms;
    pthread_mutex_lock(&mutex);
    while (!stop_is_raised(stop) && duration_ms > 0) {
        condition_wait(&raised, &mutex, duration_ms);
        duration_ms = deadline_ms - clock_monotonic_ms();
    }
    pthread_mutex_unlock(&mutex);
    return !stop_is_raised(stop);
}

int stop_watch(struct stop *stop, int socket)
{
    int ticket = stop ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (ticket < 0)
        return -1;
    pthread_mutex_lock(&mutex);
    stop->sockets = mem_resize(stop->sockets, stop->socket_count + 1, sizeof *stop->sockets);
    stop->sockets[stop->socket_count++] = ticket;
    if (stop->raised)
        shutdown(ticket, SHUT_RDWR);
    pthread_mutex_unlock(&mutex);
    return ticket;
}

void stop_unwatch(struct stop *stop, int ticket)
{
    if (ticket < 0)
        return;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < stop->socket_count; i++)
        if (stop->sockets[i] == ticket)
            stop->sockets[i] = stop->sockets[--stop->socket_count];
    pthread_mutex_unlock(&mutex);
    close(ticket);
}

bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t timeout_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    pulse_excuse();
    bool signalled = pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline) == 0;
    pulse_resume();
    return signalled;
}

int64_t backoff_next(int64_t *delay_ms, int64_t max_ms)
{
    *delay_ms = *delay_ms ? 2 * *delay_ms : 100;
    if (*delay_ms > max_ms)
        *delay_ms = max_ms;
    return *delay_ms;
}

pthread_t thread_start(const char *name, void *(*run)(void *), void *context)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, context) != 0)
        mem_check(NULL);
    (void)pthread_setname_np(thread, name);
    return thread;
}

pthread_t thread_start_masked(const char *name, void *(*run)(void *), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread = thread_start(name, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

void thread_end(pthread_t thread, struct stop *stop)
{
    stop_raise(stop);
    pthread_join(thread, NULL);
    stop_free(stop);
}

static void *raise_in_time(void *context)
{
    const struct time_limit *limit = context;
    stop_sleep(limit->stop, limit->duration_ms);
    stop_raise(limit->stop);
    return NULL;
}

void time_limit_open(struct time_limit *limit, struct stop *parent, int64_t duration_ms)
{
    *limit = (struct time_limit){.stop = stop_new(parent), .duration_ms = duration_ms};
    limit->thread = thread_start("time limit", raise_in_time, limit);
}

void time_limit_close(struct time_limit *limit)
{
    thread_end(limit->thread, limit->stop);
}
