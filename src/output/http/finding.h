/* What the check of an HTTP output reports. */
#pragma once

#include "base/error.h"
#include "model/output.h"
#include "model/report.h"

void finding_pass(struct report *report, const struct output *output, const char *detail);
void finding_from_error(struct report *report, const struct output *output,
                        enum finding_status status, const struct error *err);
