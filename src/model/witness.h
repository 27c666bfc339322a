/* How a sink tells of the rows that it changes on its own account, which no log shows: those that
 * a cascade reaches, and those that a later copy lacks. */
#pragma once

#include "model/record.h"
#include "model/stamp.h"

/* Gets a RECORD_DELETE or RECORD_UPDATE under the table's present schema, borrowed for the call,
 * with the stamp of the cascade or the copy. It must not call the sink. */
typedef bool witness(void *context, uint32_t table_id, const struct record *record,
                     struct stamp stamp, struct error *err);

struct sink_conn;

/* A sink that keeps no rows has none. */
struct sink_witness_ops {
    /* Until it is called with NULL, `publish` tells of the rows that it removes before it returns,
     * and a cascade's rows are told in the cascades' order, by `settle` at the latest. */
    void (*watch)(struct sink_conn *conn, witness *tell, void *context);

    /* Performs the cascades that are still gathered. Cheap if there are none. */
    bool (*settle)(struct sink_conn *conn, struct error *err);
};
