/* One entry of the journal: a change to a row, or news of a whole table. */
#pragma once

#include "model/provenance.h"
#include "model/schema.h"

/* The numbers are stored. */
enum event_op {
    EVENT_COPIED,   /* after */
    EVENT_INSERT,   /* after */
    EVENT_UPDATE,   /* before, after, with one key: a key change is a delete and an insert */
    EVENT_DELETE,   /* before */
    EVENT_TRUNCATE, /* every row is deleted */
    /* The table has the event's schema from here on. `former` is its name until now, and the rest
     * is as in RECORD_ALTER: `origins`, and in `after` the values of the new columns. */
    EVENT_SCHEMA,
    EVENT_NOTICE, /* notice, text */
    EVENT_OP_COUNT,
};

/* The numbers are stored. */
enum event_notice {
    NOTICE_NONE,
    /* Changes may be missing, for the reason in `text`. The copied rows and the changes up to
     * NOTICE_COPY_END replace all that is known of the table. A first copy has neither notice. */
    NOTICE_COPY_BEGIN,
    NOTICE_COPY_END,
    NOTICE_DROPPED, /* it is gone from the source, or from the stream */
    NOTICE_FAILED,  /* no changes follow until a copy does */
    /* A cascade changed rows that the log does not show and no warehouse could name. Where it is
     * known which, they had the present values of `before`, and now have those of `after` or, if
     * that is NULL, are gone. All other values are absent. */
    NOTICE_CASCADE,
    NOTICE_COUNT,
};

struct event {
    enum event_op op;
    enum event_notice notice;

    /* The journal gives these. Together they are the event's stable id. */
    uint64_t journal_id;
    uint64_t sequence; /* rises by one from 1; only an erased event leaves a hole */

    /* It never falls along the journal, and is shared only by the rows of one copy or cascade and
     * the halves of a key change. It is the change's stamp's, unless that is not above the event
     * before, as for a copy that other tables' changes overtook: the journal then raises it. */
    int64_t version;
    int64_t transaction;  /* the same for all events of one source transaction or copy */
    int64_t committed_us; /* by the source's clock; 0 if it is not known */
    const struct provenance *provenance;

    struct schema *schema; /* with the table's name; it has no columns if none are known */
    /* NULL, or a value for each column. Any outside the key may be absent. */
    const struct value *before;
    const struct value *after;
    bool derived; /* the log lacks it: the warehouse found it, in a new copy or a cascade */

    struct table_name former;
    const size_t *origins;
    const char *text; /* never a row's value */
    /* With `origins`: each column's name until now, and NULL for a new one. */
    const char *const *former_names;
};

/* Sets `origins`, which are places in `was`, and `former_names`, which point into it. */
void event_set_origins(struct event *event, const struct schema *was, const size_t *origins,
                       struct arena *arena);

/* As formats and settings spell them: "r", "c", "u", "d", "t", "s", "n". Each ends with NULL. */
extern const char *const event_op_names[];
extern const char *const event_notice_names[];

/* The image that has the row's key, or NULL if the event is about a whole table. */
const struct value *event_row(const struct event *event);

enum {
    EVENT_ID_SIZE = 40,
};

/* "JOURNAL-SEQUENCE": 16 hexadecimal digits, and a decimal number. */
void event_id(const struct event *event, char id[EVENT_ID_SIZE]);
