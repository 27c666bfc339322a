/* All that a stream must remember. A sink stores it in the same commit as the rows. */
#pragma once

#include "model/prepared.h"
#include "model/schema.h"

/* The numbers are stored. */
enum table_state {
    TABLE_COPYING,
    TABLE_STREAMING,
    TABLE_FAILED,
    TABLE_DROPPED,
};

/* A copy whose start is fixed. Positions are the source's own text. */
struct copy {
    struct schema *schema; /* the definition at `start`; NULL while no start is fixed */
    char *start;           /* the copy holds every transaction that this covers */
    char *end;             /* and none that this does not; NULL until all rows are loaded */
    int64_t version;       /* of every copied row */
    uint64_t expected_rows;
    bool one_view; /* read whole in one view, so it cannot go on after a restart */

    /* A position before the first parked change that does harm if the copy already holds it. */
    char *hazard;
    /* Not 0 if parked cascades tie it to other tables: those with one bond publish together. */
    uint64_t bond;
    /* Nothing is copied: the published rows are right, and only wait for the parked changes. */
    bool parked_only;

    /* For reports alone. */
    uint64_t rows; /* loaded so far */
    uint64_t rows_per_s;
    bool locked_out; /* its last try at being published met a lock in the sink */
};

/* Which server withholds a right that a failed table needs. */
enum denier {
    DENIED_BY_NONE,
    DENIED_BY_SOURCE,
    DENIED_BY_SINK,
    DENIED_UNEXPLAINED, /* the sink refused it, and is yet to be asked which right it lacks */
    DENIED_ONCE,        /* TABLE_COPYING: the sink then named none, and this is the second try */
};

struct table {
    uint32_t id; /* never 0, and never used again in the stream */
    char *db;
    char *name;
    enum table_state state;
    uint64_t epoch;        /* see record.h */
    struct schema *schema; /* at the checkpoint's position; NULL unless the log follows it */
    struct copy copy;
    uint32_t copies;     /* how many were begun */
    bool published;      /* the sink has shown it to readers */
    bool unjournaled;    /* the journal's readers may hold rows of it, and have missed changes */
    char *reason;        /* why it is, or last was, copied */
    char *error;         /* TABLE_FAILED: the cause and the remedy */
    bool retry;          /* TABLE_FAILED: a restart or a change at the source may mend it */
    bool failed_in_sink; /* TABLE_FAILED: and not at the source */
    enum denier denied;
    /* While it is not streaming: the schema that its readers last saw, or NULL. */
    struct schema *contract;
    struct buffer lineage; /* see table_lineage */

    /* Not stored. The sink's commit stores each dirty table, and deletes each removed one. */
    bool dirty;
    bool removed;

    /* Filled by the sink's inspect, for reports alone. */
    char *target;      /* its name in the sink, or NULL */
    char *substitutes; /* the names that the sink had to replace, as a sentence, or NULL */
    uint64_t replaced_nuls;
    uint64_t replaced_dates;
};

/* What the agent did in the last few seconds. */
struct window {
    int64_t length_ms;
    int64_t changes;
    int64_t advance_ms; /* of the source's time; -1 if it is not known */
    int64_t waited_ms;  /* for the log to bring something */
};

/* How the stream is doing. It is stored with the checkpoint, for reports alone. */
struct gauges {
    uint64_t changes; /* in the stream's whole life, and the only one that an agent loads */
    /* All that the source had committed at this time of clock_monotonic_ms is applied. */
    bool is_fresh;
    int64_t fresh_ms;
    struct window window;
    char *waiting_for; /* why the log cannot be read, or NULL */
};

struct checkpoint {
    char *position;    /* NULL until the source's log is first reached */
    int64_t version;   /* the highest given to any change or copy */
    int64_t source_us; /* the latest time that the log has given, by the source's clock; or 0 */
    uint64_t last_id;  /* the highest table id or epoch given out */
    struct table **tables;
    size_t table_count;
    struct prepared *prepared;
    struct buffer journal; /* its mark, which a sink only stores; empty if there has been none */
    struct gauges gauges;
};

/* Takes the table over. */
void checkpoint_add(struct checkpoint *checkpoint, struct table *table);
struct table *checkpoint_find(const struct checkpoint *checkpoint, struct table_name name);
size_t checkpoint_count(const struct checkpoint *checkpoint, enum table_state state);

/* After a commit: clears `dirty`, and frees the removed tables. */
void checkpoint_settle(struct checkpoint *checkpoint);

/* Frees the contents and leaves it zeroed. */
void checkpoint_free(struct checkpoint *checkpoint);

struct table *table_new(uint32_t id, struct table_name name);
void table_free(struct table *table);
struct table_name table_name_of(const struct table *table);

/* Its schema's lineage, or while it has no schema the last that was known. */
struct span table_lineage(const struct table *table);
void table_set_lineage(struct table *table, struct span lineage);

const char *table_state_name(enum table_state state);

/* Whether it has failed only because the stream is held at a gap. */
bool table_is_held(const struct table *table);

/* Whether it has failed, and a restart or a change at the source gives it another try. */
bool table_may_mend(const struct table *table);

/* Gives `to` what `from` knows of its start. */
void copy_assign(struct copy *to, const struct copy *from);

/* Frees the contents and leaves it zeroed. */
void copy_free(struct copy *copy);

/* The MessagePack form of a table's stored fields. NULL and ERROR_DATA for damaged bytes. */
void table_pack(const struct table *table, struct buffer *out);
struct table *table_unpack(struct span bytes, struct error *err);
