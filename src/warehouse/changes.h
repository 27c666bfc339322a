/* The last change to each key of each table. A zeroed struct is an empty set. Pure. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

struct change {
    int64_t version;
    uint32_t table_id;
    uint32_t hash;
    uint32_t key_size;
    uint32_t row_size; /* 0 for a delete */
    uint32_t room;     /* the largest row that fits */
    char op;           /* 'c', 'u' or 'd' */
    uint8_t bytes[];   /* the key's fields, then the row's */
};

struct changes {
    struct arena arena;
    struct change **slots;
    size_t capacity;
    size_t count;
};

/* Copies the key and the row, in place of any earlier change to that key. */
void changes_put(struct changes *changes, uint32_t table_id, char op, int64_t version,
                 struct span key, struct span row);

/* The memory held. */
size_t changes_bytes(const struct changes *changes);

/* All `count` changes by table, deletes first, then by key. Only changes_clear may follow. */
struct change **changes_sort(struct changes *changes);

/* Empties the set and frees its memory. */
void changes_clear(struct changes *changes);
