#pragma once

#include "model/audit.h"

/* source_ops.quiet */
bool pgs_quiet(struct source_conn *conn, const char *from, const char *to, bool *out,
               struct error *err);

extern const struct source_audit_ops pgs_audit_ops;
