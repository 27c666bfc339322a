#include "pipeline/throttle.h"

#include "base/clock.h"

void throttle_pay(struct throttle *throttle, uint64_t bytes, int64_t since_ms, struct stop *stop)
{
    if (!throttle->bytes_per_s)
        return;
    int64_t cost_us = (int64_t)((double)bytes * 1e6 / (double)throttle->bytes_per_s);
    int_fast64_t paid_us = throttle->paid_until_us;
    int64_t until_us = 0;
    do /* Time in which nothing was read earns no credit. */
        until_us = (paid_us > since_ms * 1000 ? paid_us : since_ms * 1000) + cost_us;
    while (!atomic_compare_exchange_weak(&throttle->paid_until_us, &paid_us, until_us));
    stop_sleep(stop, until_us / 1000 - clock_monotonic_ms());
}
