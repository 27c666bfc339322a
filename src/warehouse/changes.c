#include "warehouse/changes.h"

#include <stdbool.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/mem.h"

enum {
    FIRST_CAPACITY = 64,
};

/* Open addressing, at most half full. */
static void grow(struct changes *changes)
{
    size_t capacity = changes->capacity ? 2 * changes->capacity : FIRST_CAPACITY;
    struct change **slots = mem_new(capacity, sizeof(struct change *));
    for (size_t i = 0; i < changes->capacity; i++) {
        if (!changes->slots[i])
            continue;
        size_t at = changes->slots[i]->hash & (capacity - 1);
        while (slots[at])
            at = (at + 1) & (capacity - 1);
        slots[at] = changes->slots[i];
    }
    free(changes->slots);
    changes->slots = slots;
    changes->capacity = capacity;
}

static struct change **find_slot(const struct changes *changes, uint32_t table_id, uint32_t hash,
                                 struct span key)
{
    for (size_t at = hash;; at++) {
        struct change **slot = &changes->slots[at & (changes->capacity - 1)];
        const struct change *held = *slot;
        if (!held || (held->hash == hash && held->table_id == table_id &&
                      held->key_size == key.size && memcmp(held->bytes, key.bytes, key.size) == 0))
            return slot;
    }
}

static uint32_t hash_key(uint32_t table_id, struct span key)
{
    return (uint32_t)XXH3_64bits_withSeed(key.bytes, key.size, table_id);
}

const struct change *changes_find(const struct changes *changes, uint32_t table_id, struct span key)
{
    return changes->count ? *find_slot(changes, table_id, hash_key(table_id, key), key) : NULL;
}

struct change *changes_put(struct changes *changes, uint32_t table_id, char op, int64_t version,
                           struct span key, struct span row)
{
    if (2 * changes->count >= changes->capacity)
        grow(changes);
    uint32_t hash = hash_key(table_id, key);
    struct change **slot = find_slot(changes, table_id, hash, key);
    struct change *change = *slot;
    changes->count += !change;
    /* A hot row keeps its place while it fits there. */
    if (!change || row.size > change->room) {
        change = arena_alloc(&changes->arena, sizeof *change + key.size + row.size);
        change->table_id = table_id;
        change->copies = 0;
        change->hash = hash;
        change->key_size = (uint32_t)key.size;
        change->room = (uint32_t)row.size;
        memcpy(change->bytes, key.bytes, key.size);
        *slot = change;
    }
    change->version = version;
    change->op = op;
    change->form = CHANGE_WHOLE;
    change->row_size = (uint32_t)row.size;
    if (row.size)
        memcpy(change->bytes + key.size, row.bytes, row.size);
    return change;
}

void changes_count(struct changes *changes, uint32_t table_id, char op, int64_t version,
                   struct span row)
{
    /* The copies that remain to be added show the last change that added one. */
    const struct change *held = op == 'd' ? changes_find(changes, table_id, row) : NULL;
    struct change *change =
        held ? changes_put(changes, table_id, held->op, held->version, row, (struct span){0})
             : changes_put(changes, table_id, op, version, row, (struct span){0});
    change->copies += op == 'd' ? -1 : 1;
    if (change->copies)
        change->form = change->copies > 0 ? CHANGE_ADD : CHANGE_REMOVE;
    else
        change->form = CHANGE_NONE;
}

size_t changes_bytes(const struct changes *changes)
{
    return changes->arena.size + changes->capacity * sizeof(struct change *);
}

/* Big-endian fields make byte order close to index order. Deletes go first to free the values
 * that a user's unique index may need for another row. */
static int compare(const void *left, const void *right)
{
    const struct change *a = *(struct change *const *)left;
    const struct change *b = *(struct change *const *)right;
    if (a->table_id != b->table_id)
        return a->table_id < b->table_id ? -1 : 1;
    if (a->form != b->form)
        return a->form < b->form ? -1 : 1;
    if ((a->op == 'd') != (b->op == 'd'))
        return a->op == 'd' ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->key_size < b->key_size ? a->key_size : b->key_size);
}

struct change **changes_sort(struct changes *changes)
{
    size_t count = 0;
    for (size_t i = 0; i < changes->capacity; i++)
        if (changes->slots[i])
            changes->slots[count++] = changes->slots[i];
    if (count)
        qsort(changes->slots, count, sizeof(struct change *), compare);
    return changes->slots;
}

void changes_clear(struct changes *changes)
{
    arena_free(&changes->arena);
    free(changes->slots);
    *changes = (struct changes){0};
}
