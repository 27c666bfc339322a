/* Which messages may be on their way at once, to a service that can refuse any one of a batch.
 *
 * Were two messages of a lane in one batch, the first could fail and the second arrive, and nothing
 * could put them back in order. So a message waits until those before it in its lane have arrived.
 * Only the rows of one copy, which share a lane if their table has no key, have no order to keep.
 * News of a whole table travels alone, since a rename also orders it after another name's rows.
 * No I/O. */
#pragma once

#include "output/publisher.h"

struct lanes;

/* Borrows the messages. */
struct lanes *lanes_new(const struct message *messages, size_t count);
void lanes_free(struct lanes *lanes);

/* Gives the indexes of up to `most` messages that may go now, earliest first. */
size_t lanes_ready(struct lanes *lanes, size_t *indexes, size_t most);

void lanes_sent(struct lanes *lanes, size_t index);

/* One that has not arrived becomes ready again. */
void lanes_settle(struct lanes *lanes, size_t index, bool arrived);

/* The count of leading messages that have arrived. */
size_t lanes_taken(const struct lanes *lanes);
