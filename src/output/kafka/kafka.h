/* The Kafka output. In a build without librdkafka, all of it refuses. */
#pragma once

#include "output/publisher.h"

extern const struct publisher_ops kafka_publisher_ops;

/* ERROR_USAGE for a topic or a property that cannot work. No I/O. */
MUST_CHECK bool kafka_validate(const struct output *output, struct error *err);
