/* The durable log of events, as the pipeline writes it.
 *
 * A batch is appended and synced, which gives a mark. The sink stores the mark with the
 * checkpoint, and only once that is known to have succeeded is it confirmed, and read by others. */
#pragma once

#include "base/stop.h"
#include "model/event.h"

/* One output, as the journal knows it. */
struct output_state {
    const char *name;
    uint64_t delivered;       /* the sequence of the last event that it has passed */
    uint64_t pending_events;  /* confirmed, and not passed */
    uint64_t pending_bytes;   /* of the journal */
    int64_t pending_since_us; /* when the first of them was written, by the agent's clock; or 0 */
    const char *error;        /* why it cannot deliver, with the remedy; or NULL */
};

/* What a mark says, so that any host can report on the journal. */
struct journal_state {
    uint64_t id;
    uint64_t first; /* the sequence of the oldest event that is kept */
    uint64_t last;  /* and of the newest; 0 if there has been none */
    int64_t version;
    uint64_t bytes;
    uint64_t max_bytes;
    bool full;            /* so capture waits for the slowest output */
    const char *position; /* the checkpoint's, when the mark was made; or NULL */
    struct output_state *outputs;
    size_t output_count;
};

/* A mark starts with this. */
void journal_state_pack(const struct journal_state *state, struct buffer *out);

/* ERROR_DATA for damaged bytes. All that `out` points to is in the arena. */
MUST_CHECK bool journal_state_unpack(struct span mark, struct arena *arena,
                                     struct journal_state *out, struct error *err);

/* May change which row of a copy is journaled: sets *row to another, or to NULL for none. */
typedef void staged_editor(void *context, const struct value **row);

struct journal;        /* shared by all threads */
struct journal_writer; /* the applier's */
struct journal_stage;  /* one range of a copy, on a loader's thread */

struct journal_ops {
    void (*free)(struct journal *journal);

    /* Takes the journal's lock, cuts off all that the stored mark does not cover, and confirms the
     * rest. An empty mark starts a journal, or goes on after the end of one that is there.
     * ERROR_GAP if events that the mark covers are missing, unless every output had passed them.
     * With `give_up` a new journal is started instead. Confirmed events are never cut off.
     * After a failed write or sync, close the writer and open another. */
    struct journal_writer *(*open)(struct journal *journal, struct span mark, bool give_up,
                                   struct error *err);
    void (*close)(struct journal_writer *writer);
    bool (*has_failed)(const struct journal_writer *writer);

    /* `rows` is empty, or the event's before and after as record_pack has packed them. */
    bool (*append)(struct journal_writer *writer, const struct event *event, struct span rows,
                   struct error *err);

    /* Makes all that is appended durable, and replaces `mark`. It costs no I/O if nothing is. */
    bool (*sync)(struct journal_writer *writer, const char *position, struct buffer *mark,
                 struct error *err);
    bool (*confirm)(struct journal_writer *writer, struct span mark, struct error *err);

    /* Takes back all that was appended since the last sync. */
    bool (*rollback)(struct journal_writer *writer, struct error *err);

    /* Removes the segments that may go, and tells whether another batch may begin. Cheap. */
    bool (*make_room)(struct journal_writer *writer, bool *has_room, struct error *err);

    /* A copy's rows wait beside the journal until it is published. */

    /* Keeps these ranges of the epoch and no others. ERROR_STALE if one of them is not there. */
    bool (*stage_resume)(struct journal *journal, uint64_t epoch, const uint64_t *numbers,
                         size_t count, struct error *err);
    struct journal_stage *(*stage_open)(struct journal *journal, uint64_t epoch, uint64_t number,
                                        struct schema *schema, struct error *err);
    bool (*stage_row)(struct journal_stage *stage, const struct value *row, struct error *err);
    /* Makes the range durable, and frees the stage either way. */
    bool (*stage_end)(struct journal_stage *stage, struct error *err);
    void (*stage_abandon)(struct journal_stage *stage);
    /* After the last range. Safe to repeat. */
    bool (*stage_finish)(struct journal *journal, uint64_t epoch, struct error *err);

    /* Appends the next range of a finished copy, each row as an event like `pattern`, and counts
     * it in *next, which starts at 0. With no editor a large range is not read. The staged rows
     * stay until a sweep. ERROR_STALE if the copy is not all there. */
    bool (*adopt)(struct journal_writer *writer, uint64_t epoch, const struct event *pattern,
                  staged_editor *edit, void *context, uint64_t *next, bool *done,
                  struct error *err);

    /* Removes the staged rows of every epoch but these. */
    bool (*sweep)(struct journal_writer *writer, const uint64_t *epochs, size_t epoch_count,
                  struct error *err);
};

/* The first member of the implementation's own struct. */
struct journal {
    const struct journal_ops *ops;
};
