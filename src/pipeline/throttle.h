/* Holds threads to a rate of bytes that they share. */
#pragma once

#include <stdatomic.h>

#include "base/stop.h"

/* Set the rate, which is 0 for none, and zero the rest. */
struct throttle {
    uint64_t bytes_per_s;
    atomic_int_fast64_t paid_until_us; /* of the monotonic clock */
};

/* Sleeps until these bytes, read since `since_ms`, are within the rate, or the stop is raised. */
void throttle_pay(struct throttle *throttle, uint64_t bytes, int64_t since_ms, struct stop *stop);
