/* Linear probing, with deletion by moving entries back, so that there are no tombstones. */
#include "base/map.h"

#include <stdlib.h>

static size_t home(const mw_map *map, uint64_t key) {
    return (size_t)((key * 0x9E3779B97F4A7C15ULL) >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static mw_map_slot *probe(const mw_map *map, uint64_t key) {
    size_t at = home(map, key);
    while (map->slots[at].key && map->slots[at].key != key) at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static bool grow(mw_map *map) {
    mw_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key) *probe(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = grown;
    return true;
}

void *mw_map_get(const mw_map *map, uint64_t key) {
    return map->count ? probe(map, key)->value : NULL;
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
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key) - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
        size_t displaced = (at - home(map, map->slots[at].key)) & mask;
        if (displaced < ((at - hole) & mask)) continue;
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
