#include "pipeline/key_marks.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/mem.h"

enum {
    FIRST_CAPACITY = 1024,
};

/* The mark takes the place of the low bits of `high`, so they are 0 in a free slot. */
struct key_slot {
    uint64_t low;
    uint64_t high;
};

static struct key_slot hash_key(struct buffer *key, const struct schema *schema,
                                const struct value *row)
{
    key->size = 0;
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct value *value = &row[schema->key[i]];
        buffer_add_byte(key, (uint8_t)value->kind);
        if (value->kind == VALUE_BYTES) {
            buffer_add_le(key, value->size, 4);
            buffer_add(key, value->bytes, value->size);
        } else if (value->kind != VALUE_NULL && value->kind != VALUE_ABSENT) {
            buffer_add_le(key, (uint64_t)value->integer, 8);
        }
    }
    XXH128_hash_t hash = XXH3_128bits(key->bytes, key->size);
    return (struct key_slot){hash.low64, hash.high64 & ~(uint64_t)KEY_MARK_MAX};
}

/* The key's slot, or the free one where it belongs. */
static struct key_slot *find(const struct key_marks *marks, struct key_slot hash)
{
    for (size_t at = hash.low;; at++) {
        struct key_slot *slot = &marks->slots[at & (marks->capacity - 1)];
        if (!(slot->high & KEY_MARK_MAX) ||
            (slot->low == hash.low && (slot->high ^ hash.high) <= KEY_MARK_MAX))
            return slot;
    }
}

static void grow(struct key_marks *marks)
{
    struct key_slot *old = marks->slots;
    size_t old_capacity = marks->capacity;
    marks->capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
    marks->slots = mem_new(marks->capacity, sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].high & KEY_MARK_MAX)
            *find(marks, old[i]) = old[i];
    free(old);
}

bool key_marks_add(struct key_marks *marks, const struct schema *schema, const struct value *row,
                   unsigned mark)
{
    if (marks->count >= marks->capacity / 4 * 3)
        grow(marks);
    struct key_slot hash = hash_key(&marks->key, schema, row);
    struct key_slot *slot = find(marks, hash);
    if (slot->high & KEY_MARK_MAX)
        return false;
    *slot = (struct key_slot){hash.low, hash.high | mark};
    marks->count++;
    return true;
}

unsigned key_marks_get(struct key_marks *marks, const struct schema *schema,
                       const struct value *row)
{
    if (!marks->count)
        return 0;
    return (unsigned)(find(marks, hash_key(&marks->key, schema, row))->high & KEY_MARK_MAX);
}

void key_marks_free(struct key_marks *marks)
{
    free(marks->slots);
    buffer_free(&marks->key);
    *marks = (struct key_marks){0};
}
