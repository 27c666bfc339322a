/* Asks a topic or queue about itself, which tests the way to it, the keys and its size limit. */
#pragma once

#include "output/publisher.h"

void aws_check(const struct output *output, struct stop *stop, struct report *report);
