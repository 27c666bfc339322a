/* Overwrites events where they lie, from any process, beside a writer and readers. After a crash
 * each event is either whole or erased, and a second run does the rest. */
#pragma once

#include "model/event.h"

enum erase_verdict {
    ERASE_NOTHING,
    ERASE_EVENT,  /* readers pass it by */
    ERASE_VALUES, /* it stays, with every value outside its key absent: for a delete still due */
    ERASE_BEFORE, /* the same for `before` alone */
};

/* Gets each event of every table, borrowed for the call: first the staged rows of copies, as
 * EVENT_COPIED with sequence 0, and then the journal's in order, confirmed or not. It may get one
 * twice. To count or search, always answer ERASE_NOTHING. */
typedef enum erase_verdict erase_judge(void *context, const struct event *event);

struct erase_counts {
    uint64_t events;   /* erased */
    uint64_t stripped; /* that lost values to ERASE_VALUES or ERASE_BEFORE */
    uint64_t staged;   /* rows erased from copies that are not published */
    uint64_t first;    /* the lowest sequence among events and stripped; or 0 */
};

/* Durable once it returns. It does not see what a writer or a loader still holds in memory, nor
 * reach what a reader has read already. A folder with no journal has nothing to erase. */
MUST_CHECK bool journal_erase(const char *dir, erase_judge *judge, void *context,
                              struct erase_counts *out, struct error *err);

/* Removes the staged rows of every epoch up to `highest` but those kept, ahead of the writer's
 * sweep. */
MUST_CHECK bool journal_erase_copies(const char *dir, const uint64_t *kept, size_t kept_count,
                                     uint64_t highest, struct error *err);
