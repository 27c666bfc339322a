/* What the files of the shaped source share. Its handles stand in for the interface's opaque ones.
 */
#pragma once

#include "model/audit.h"
#include "shape/source.h"

struct shaped_source {
    struct source base;
    struct source_ops ops;
    struct source_slot_ops slot_ops;
    struct source *inner;
    const struct shape_options *options;
};

struct shaped_conn {
    const struct shaped_source *source;
    struct source_conn *inner;

    /* For the ranges of one copy. */
    struct schema *copied;
    struct shape *shape;
};

static inline struct shaped_conn *shaped_conn(struct source_conn *conn)
{
    return (struct shaped_conn *)conn;
}

extern const struct source_audit_ops shaped_audit_ops;
