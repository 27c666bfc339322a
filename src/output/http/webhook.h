/* Events POSTed to a URL in signed batches, one batch at a time. */
#pragma once

#include "output/publisher.h"

extern const struct publisher_ops webhook_publisher_ops;
