#pragma once

#include "model/audit.h"

extern const struct source_audit_ops pgs_audit_ops;
