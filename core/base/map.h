/* A hash map from non-zero 64-bit keys to non-null pointers. A zeroed one is empty.
 * It never shrinks, so putting back what was removed cannot fail: undo relies on that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key; /* 0 marks a free slot, whose value is NULL */
    void *value;
} mw_map_slot;

typedef struct {
    mw_map_slot *slots;
    size_t count, capacity;
} mw_map;

void *mw_map_get(const mw_map *map, uint64_t key);
/* Asks for the memory in which `key` would be looked up. */
void mw_map_prefetch(const mw_map *map, uint64_t key);
/* Adds or replaces. False means out of memory, with the map as it was. */
bool mw_map_put(mw_map *map, uint64_t key, void *value);
void mw_map_remove(mw_map *map, uint64_t key);
/* Walks the values, from `*cursor` = 0 until NULL. The map must not change meanwhile. */
void *mw_map_next(const mw_map *map, size_t *cursor);
void mw_map_free(mw_map *map);
