/* Turns SIGTERM and SIGINT into a raised stop. */
#pragma once

#include "base/stop.h"

struct signals;

/* Call before any other thread starts. If the process is still there five seconds after a signal,
 * or gets a second one, it exits with `forced_status`: a crash loses nothing. */
struct signals *signals_open(struct stop *stop, int forced_status);
void signals_close(struct signals *signals);
