/* Erasing one row from all that a sink keeps of a table. doc/forget.md has the rules. */
#pragma once

#include "model/sink.h"
#include "pipeline/trace.h"

enum place {
    PLACE_TABLE,
    PLACE_HISTORY,
    PLACE_SOFT_DELETES,
    PLACE_COPY,
    PLACE_PARKED,
    PLACE_PREPARED,
    PLACE_JOURNAL, /* these two are not the sink's, and are left to the caller */
    PLACE_STAGED,
    PLACE_COUNT,
};

struct forgetting {
    enum table_state state;
    /* The caller frees these two, which are as in struct erasure_scene. */
    char *target;
    char *unsearched;
    bool live; /* the source has the row, as far as the stream knows, so only its past is gone */
    bool kept_deletion; /* the key stays in one parked change until the copy is published */
    uint64_t removed[PLACE_COUNT];

    bool is_checked; /* the sink had a definition to check the name against */
    /* Whether the row is live if the published rows have it, and if the present copy does. */
    bool rests_on_table;
    bool rests_on_copy;

    /* Removed whole, as they may have held the row and nothing has a use for them. */
    uint64_t abandoned_copies;
    uint64_t spent_bytes; /* of parked changes */
};

/* All or nothing. While the table is in a state that does not allow it, it tries again for
 * `patience_ms`. ERROR_USAGE if the name is not the table's key. If the stream is `journaled`,
 * a parked deletion stays, as consumers are yet to hear of it. */
MUST_CHECK bool forget_row(struct sink *sink, uint32_t table_id, const struct row_name *name,
                           bool journaled, int64_t patience_ms, struct forgetting *out,
                           struct error *err);

/* Adds an entry to the audit trail, if anything was removed from the journal since. */
MUST_CHECK bool forget_record_journal(struct sink *sink, uint32_t table_id,
                                      const struct forgetting *result, struct error *err);

/* "soft_deletes" */
const char *place_name(enum place place);
