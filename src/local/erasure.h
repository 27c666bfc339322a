#pragma once

#include "model/erasure.h"

extern const struct sink_erasure_ops local_erasure_ops;
