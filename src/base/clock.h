/* The two clocks. */
#pragma once

#include <stdint.h>

/* For deadlines and rates: never steps. */
int64_t clock_monotonic_ms(void);

/* Microseconds since 1970 UTC. */
int64_t clock_wall_us(void);
