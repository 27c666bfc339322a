/* Events as MessagePack entries. A schema or a transaction is an entry of its own, which holds for
 * the events after it in the same segment. No I/O. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "model/event.h"
#include "model/pack.h"

/* An entry's first field is an enum event_op, or one of these. The numbers are stored. */
enum entry_kind {
    ENTRY_ERASED = 32,
    ENTRY_SCHEMA,
    ENTRY_TRANSACTION,
};

/* What one segment's entries have said so far. A zeroed one is at the start. */
struct entry_writer {
    struct map schemas;
    const struct numbered_schema *recent;
    int64_t version;
    int64_t transaction;
    int64_t committed_us;
    const struct provenance *provenance; /* only compared */
    uint64_t offset;
};

/* `rows` is as for the journal's append. */
void entry_write(struct entry_writer *writer, const struct event *event, int64_t version,
                 struct span rows, struct buffer *out);
void entry_writer_free(struct entry_writer *writer); /* leaves it zeroed */

void entry_pack_transaction(const struct event *event, int64_t version, struct buffer *out);

/* An event alone, under the schema of that number, `step` versions after its transaction. */
void entry_pack_event(const struct event *event, uint64_t schema, uint64_t step, struct span rows,
                      struct buffer *out);

/* Without its ancestors and its origin's labels, which would show values that rules hide. */
void entry_pack_schema(const struct schema *schema, struct buffer *out);

/* A zeroed one is at the start. */
struct entry_reader {
    msgpack_zone *zone;
    struct arena arena; /* for one entry */
    struct schema **schemas;
    size_t schema_count;
    struct arena texts; /* for one transaction */
    struct provenance provenance;
    int64_t version;
    int64_t transaction;
    int64_t committed_us;
    struct event event;
};

struct entry {
    bool is_numbered;    /* it takes a sequence: an event, or one that was erased */
    struct event *event; /* without its id, and valid until the next entry; or NULL */
    uint64_t schema;
    uint64_t step;
};

/* False for damaged bytes. */
MUST_CHECK bool entry_read(struct entry_reader *reader, struct cursor *in, struct entry *out);
void entry_reader_free(struct entry_reader *reader); /* leaves it zeroed */
