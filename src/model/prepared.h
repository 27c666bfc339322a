/* Transactions that the source has prepared and not yet committed or rolled back. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct prepared {
    struct prepared *next;
    char *id;
    uint64_t epoch;     /* under which its changes are parked */
    struct buffer note; /* what the source's log must remember of it */

    /* Not stored: the changes that are not parked yet, and whether any are. */
    struct buffer changes;
    bool parked;
};

/* Copies the id and the note, and replaces any with that id. */
struct prepared *prepared_add(struct prepared **list, const char *id, struct span note);

/* The link that points to the one with this id, or to NULL. */
struct prepared **prepared_find(struct prepared **list, const char *id);

/* Frees the one that the link points to, if any. */
void prepared_remove(struct prepared **link);

/* A list's MessagePack form, which is empty for an empty list. Unpacking adds to the list. */
void prepared_pack(const struct prepared *list, struct buffer *out);
MUST_CHECK bool prepared_unpack(struct span bytes, struct prepared **list, struct error *err);
