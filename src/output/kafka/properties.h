/* An output's settings as librdkafka's properties. No I/O. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/error.h"
#include "model/output.h"

/* NULL, with ERROR_USAGE, for a property that is unknown, has a bad value, or would let events be
 * lost or reordered. The error holds no value. */
rd_kafka_conf_t *properties_make(const struct output *output, struct error *err);

/* Adds librdkafka's text, with "***" for the value of each property that is a secret. */
void properties_redact(const struct output *output, const char *text, struct buffer *out);
