/* A table's verdict, for people and for scripts. */
#pragma once

#include <jansson.h>

#include "verify/verify.h"

/* Whether it was compared, and no difference is left. */
bool verify_report_ok(const struct verdict *verdict);

void verify_report_print(const struct verdict *verdict);
json_t *verify_report_json(const struct verdict *verdict);
