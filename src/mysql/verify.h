/* Reading a table for `verify`. */
#pragma once

#include "model/audit.h"

extern const struct source_audit_ops mysql_audit_ops;
