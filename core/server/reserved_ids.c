#include "server/reserved_ids.h"

void mw_reserved_ids_grant(mw_reserved_ids *ids, mw_world *world) {
    ids->previous = ids->current;
    ids->current = (mw_id_block){world->last_id + 1};
    world->last_id += MW_RESERVED_IDS;
}

static bool holds(const mw_id_block *block, uint64_t id) {
    return block->first && id >= block->first && id - block->first < MW_RESERVED_IDS;
}

bool mw_reserved_ids_run_low(const mw_reserved_ids *ids, mw_bytes spawns) {
    for (mw_reader reader = mw_reader_of(spawns); reader.left;) {
        uint64_t id = mw_stamp_read_spawn(&reader).id;
        if (holds(&ids->current, id) && id - ids->current.first >= MW_RESERVED_IDS / 2) return true;
    }
    return false;
}

/* A restored save brings its own ids, so even one that is unused here may be taken. */
bool mw_reserved_ids_claim(mw_reserved_ids *ids, const mw_world *world, uint64_t id) {
    mw_id_block *block = holds(&ids->current, id) ? &ids->current : &ids->previous;
    if (!holds(block, id) || mw_map_get(&world->entities, id)) return false;
    uint64_t offset = id - block->first;
    uint8_t *byte = &block->used[offset / 8], bit = (uint8_t)(1 << offset % 8);
    bool is_free = !(*byte & bit);
    *byte |= bit;
    return is_free;
}
