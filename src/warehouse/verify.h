/* Comparing a published table for `verify`. */
#pragma once

#include "model/audit.h"

extern const struct sink_audit_ops warehouse_audit_ops;
