/* A small number for each of very many rows' keys. Only a 128-bit hash of a key is kept, in 16
 * bytes. A zeroed struct is empty. No I/O. */
#pragma once

#include "model/schema.h"

enum {
    KEY_MARK_MAX = 3,
};

struct key_marks {
    struct key_slot *slots;
    size_t capacity;
    size_t count;
    struct buffer key;
};

/* Gives the row's key a mark from 1 to KEY_MARK_MAX, unless it has one. Tells whether it did. */
bool key_marks_add(struct key_marks *marks, const struct schema *schema, const struct value *row,
                   unsigned mark);

/* 0 if the key has none. */
unsigned key_marks_get(struct key_marks *marks, const struct schema *schema,
                       const struct value *row);

void key_marks_free(struct key_marks *marks);
