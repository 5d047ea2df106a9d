/* Linear probing, with deletion by moving entries back, so that there are no tombstones. */
#include "base/map.h"

#include <stdlib.h>

#include "base/cache.h"
#include "base/upkeep.h"

#define GOLDEN 0x9E3779B97F4A7C15ULL

/* Returns the first slot to try for a key. Every bit of the key affects it, because a grid's keys differ in their top
 * bits. So does the capacity: otherwise keys copied from a larger map, in its order, would form one long cluster. */
static size_t home(const mw_map *map, uint64_t key) {
    uint64_t hash = (key + map->capacity) * GOLDEN;
    hash = (hash ^ hash >> 32) * GOLDEN;
    return (size_t)((hash >> 32) * map->capacity >> 32);
}

static size_t after(const mw_map *map, size_t at) {
    return at + 1 < map->capacity ? at + 1 : 0;
}

static size_t distance(const mw_map *map, size_t from, size_t to) {
    return to >= from ? to - from : to + map->capacity - from;
}

/* The slot that holds `key`, or the free one where it belongs. */
static mw_map_slot *probe(const mw_map *map, uint64_t key) {
    size_t at = home(map, key);
    while (map->slots[at].key && map->slots[at].key != key) at = after(map, at);
    return &map->slots[at];
}

/* Maps are much of a busy server's memory, so they grow in small steps: 16, 24, 32, 48... */
static bool grow(mw_map *map) {
    size_t more = map->capacity % 3 ? map->capacity / 2 : map->capacity / 3;
    mw_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity + more : 16};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return false;
    bool is_large = grown.capacity * sizeof *grown.slots >= MW_UPKEEP_MIN_BYTES;
    if (is_large) mw_upkeep_begin();
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key) *probe(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    if (is_large) mw_upkeep_end();
    *map = grown;
    return true;
}

void *mw_map_get(const mw_map *map, uint64_t key) {
    return map->count ? probe(map, key)->value : NULL;
}

void mw_map_prefetch(const mw_map *map, uint64_t key) {
    if (map->count) mw_prefetch(&map->slots[home(map, key)], 2 * sizeof *map->slots);
}

bool mw_map_put(mw_map *map, uint64_t key, void *value) {
    if (!mw_map_get(map, key)) {
        if ((map->count + 1) * 4 > map->capacity * 3 && !grow(map)) return false;
        map->count++;
    }
    *probe(map, key) = (mw_map_slot){key, value};
    return true;
}

void mw_map_remove(mw_map *map, uint64_t key) {
    if (!mw_map_get(map, key)) return;
    size_t hole = (size_t)(probe(map, key) - map->slots);
    for (size_t at = after(map, hole); map->slots[at].key; at = after(map, at)) {
        if (distance(map, home(map, map->slots[at].key), at) < distance(map, hole, at)) continue;
        map->slots[hole] = map->slots[at];
        hole = at;
    }
    map->slots[hole] = (mw_map_slot){0};
    map->count--;
}

void *mw_map_next(const mw_map *map, size_t *cursor) {
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value) return value;
    }
    return NULL;
}

void mw_map_free(mw_map *map) {
    free(map->slots);
    *map = (mw_map){0};
}
