#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/mem.h"

/* Open addressing with linear probing, at most half full. A slot with no value is empty. */
struct map_slot {
    uint64_t hash;
    void *key;
    size_t size;
    void *value;
};

static struct map_slot *find(const struct map *map, uint64_t hash, const void *key, size_t size)
{
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value ||
            (slot->hash == hash && slot->size == size && memcmp(slot->key, key, size) == 0))
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = mem_new(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *find(map, old.slots[i].hash, old.slots[i].key, old.slots[i].size) = old.slots[i];
    free(old.slots);
}

void *map_get(const struct map *map, const void *key, size_t size)
{
    return map->count ? find(map, XXH3_64bits(key, size), key, size)->value : NULL;
}

void *map_put(struct map *map, const void *key, size_t size, void *value)
{
    if (2 * (map->count + 1) > map->capacity)
        grow(map);
    uint64_t hash = XXH3_64bits(key, size);
    struct map_slot *slot = find(map, hash, key, size);
    void *previous = slot->value;
    if (!previous) {
        *slot = (struct map_slot){hash, memcpy(mem_new(size, 1), key, size), size, NULL};
        map->count++;
    }
    slot->value = value;
    return previous;
}

void *map_remove(struct map *map, const void *key, size_t size)
{
    struct map_slot *slot = map->count ? find(map, XXH3_64bits(key, size), key, size) : NULL;
    void *value = slot ? slot->value : NULL;
    if (!value)
        return NULL;
    free(slot->key);
    *slot = (struct map_slot){0};
    map->count--;
    /* The rest of the run may have probed past the hole, so each is placed again. */
    for (size_t i = (size_t)(slot - map->slots) + 1;; i++) {
        slot = &map->slots[i & (map->capacity - 1)];
        struct map_slot moved = *slot;
        if (!moved.value)
            return value;
        *slot = (struct map_slot){0};
        *find(map, moved.hash, moved.key, moved.size) = moved;
    }
}

void *map_next(const struct map *map, size_t *at)
{
    while (*at < map->capacity)
        if (map->slots[(*at)++].value)
            return map->slots[*at - 1].value;
    return NULL;
}

void map_free(struct map *map, void (*free_value)(void *))
{
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].value && free_value)
            free_value(map->slots[i].value);
        free(map->slots[i].key);
    }
    free(map->slots);
    *map = (struct map){0};
}
