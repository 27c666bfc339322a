#pragma once

#include "model/observation.h"

extern const struct sink_report_ops local_report_ops;
