/* A hash map from bytes to pointers. It copies its keys and does not own its values.
 * A zeroed struct is an empty map. Not thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

/* NULL if absent. */
void *map_get(const struct map *map, const void *key, size_t size);

/* `value` is not NULL. Both return the value that the key had, or NULL. */
void *map_put(struct map *map, const void *key, size_t size, void *value);
void *map_remove(struct map *map, const void *key, size_t size);

/* The values in no order: start with *at = 0, and stop at NULL. No put or remove meanwhile. */
void *map_next(const struct map *map, size_t *at);

/* Empties the map, calling free_value on each value if it is not NULL. */
void map_free(struct map *map, void (*free_value)(void *));
