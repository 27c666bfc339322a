/* The publishers that speak HTTP. */
#pragma once

#include "output/publisher.h"

extern const struct publisher_ops aws_publisher_ops; /* SNS and SQS */
extern const struct publisher_ops webhook_publisher_ops;
