#include "mysql/flush_gate.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/mem.h"

struct flush_gate {
    pthread_rwlock_t lock;
};

struct flush_gate *flush_gate_new(void)
{
    struct flush_gate *gate = mem_new(1, sizeof *gate);
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&gate->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    return gate;
}

void flush_gate_free(struct flush_gate *gate)
{
    pthread_rwlock_destroy(&gate->lock);
    free(gate);
}

void flush_gate_enter_scan(struct flush_gate *gate)
{
    pthread_rwlock_rdlock(&gate->lock);
}

bool flush_gate_enter_flush(struct flush_gate *gate, int64_t timeout_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_rwlock_clockwrlock(&gate->lock, CLOCK_MONOTONIC, &deadline) == 0;
}

void flush_gate_leave(struct flush_gate *gate)
{
    pthread_rwlock_unlock(&gate->lock);
}
