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
    RECORD_KIND_COUNT,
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
};

void record_pack(const struct record *record, struct buffer *out);

/* Reads records back. Not thread-safe. */
struct record_reader;

struct record_reader *record_reader_new(void);
void record_reader_free(struct record_reader *reader);

/* The record borrows from `in` and from the reader, until the reader's next call. */
MUST_CHECK bool record_unpack(struct record_reader *reader, struct cursor *in, struct record *out,
                              struct error *err);
