/* The publishers that speak HTTP. */
#pragma once

#include "output/publisher.h"

extern const struct publisher_ops sns_publisher_ops;
extern const struct publisher_ops sqs_publisher_ops;
extern const struct publisher_ops webhook_publisher_ops;
