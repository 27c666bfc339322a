/* What a source's log says, in order. Between the reader and the applier, in spill files and
 * while parked, a record is its MessagePack form.
 *
 * A record names its table by epoch: a number that the pipeline gives to each copy, and that
 * stays with the table while the log follows it. Records of an earlier epoch are void. */
#pragma once

#include "base/cursor.h"
#include "model/schema.h"

/* The numbers are stored. */
enum record_kind {
    RECORD_BEGIN,  /* time_us. Starts each transaction; written by the pipeline. */
    RECORD_INSERT, /* epoch, after */
    RECORD_UPDATE, /* epoch, before, after */
    RECORD_DELETE, /* epoch, before */
    RECORD_RECOPY, /* epoch, name, text: the reason why the log no longer follows the table */
    RECORD_DROP,   /* epoch, name. The table is gone, and the log no longer follows it. */
    RECORD_TOUCH,  /* name. A wanted table that is not followed may have appeared or changed. */
    RECORD_GAP,    /* text. Changes to any table were lost, and the log follows none. */
    /* epoch. Every row is deleted. */
    RECORD_TRUNCATE,
    /* epoch, name, and the table's new schema, which may have another name. For each of the new
     * columns, `origins` has the old one whose values it keeps, or ORIGIN_NONE and in `after`
     * the value that it has in every row. The key is the same columns as before. */
    RECORD_ALTER,
    /* epoch, foreign_key, before, reach. A parent's row was deleted: the key's action is due on
     * this table's rows whose key columns equal `before`, which has one value for each. */
    RECORD_CASCADE_DELETE,
    /* The same for a parent's row whose values changed to `after`. */
    RECORD_CASCADE_UPDATE,
    /* text, note. The transaction's changes wait under this id; see checkpoint.h. */
    RECORD_PREPARE,
    /* text: the id of a prepared transaction, and its outcome. */
    RECORD_COMMIT_PREPARED,
    RECORD_ROLLBACK_PREPARED,
    /* epoch. Like RECORD_RECOPY, but the source did nothing: another copy took the name over. */
    RECORD_SUPERSEDED,
    /* epoch, reach: those of a cascade that comes after other changes of its transaction. Written
     * by the pipeline, before them all. */
    RECORD_CASCADE_AHEAD,
    /* name, note: what the table of this name, if any, is to keep as its lineage. */
    RECORD_LINEAGE,
    /* note: see provenance.h. It tells of the whole transaction, and only if the listener asks. */
    RECORD_PROVENANCE,
    /* As RECORD_ALTER, but only what is for the source alone differs. No sink is told. */
    RECORD_REVISE,
    RECORD_KIND_COUNT,
};

#define ORIGIN_NONE SIZE_MAX

/* A table that a cascade goes on to, through its foreign keys to the table `via`. That is the
 * record's own table or another entry's. A table that refers to itself is listed too. One with
 * several such parents has an entry for each, side by side. */
struct reach {
    uint64_t epoch;
    uint64_t via;
};

struct record {
    enum record_kind kind;
    uint64_t epoch;
    int64_t time_us;
    const struct value *before; /* one value for each column, or NULL */
    const struct value *after;
    size_t value_count;
    struct table_name name;
    const char *text;
    struct schema *schema;
    const size_t *origins; /* value_count of them */
    size_t foreign_key;    /* an index into the table's schema */
    const struct reach *reach;
    size_t reach_count;
    struct span note;
};

void record_pack(const struct record *record, struct buffer *out);

/* The rows of a packed insert, update or delete, which record_unpack has accepted. */
struct span record_rows(struct span packed);

/* Reads records back. Not thread-safe. */
struct record_reader;

struct record_reader *record_reader_new(void);
void record_reader_free(struct record_reader *reader);

/* The record borrows from `in` and from the reader, until the reader's next call. */
MUST_CHECK bool record_unpack(struct record_reader *reader, struct cursor *in, struct record *out,
                              struct error *err);

/* The index of the column with exactly this name, or ORIGIN_NONE. */
size_t record_origin(const struct schema *schema, const char *name);
