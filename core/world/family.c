#include "world/family.h"

#include "world/index.h"

static bool add_children(mw_world *world, mw_table *table, uint64_t parent, uint64_t top, mw_ids *ids) {
    const mw_tree *tree;
    if (!mw_index_open(world, table, MW_FIELD_PARENT, &tree)) return false;
    mw_range children = mw_index_equal(tree, (mw_entry){.key = parent});
    for (uint32_t at = children.from; at < children.to; at++) {
        uint64_t child = mw_tree_at(tree, at)->id;
        if (child != top && !MW_PUSH(*ids, child)) return false; /* a server may have sent a cycle */
    }
    return true;
}

bool mw_family_list(mw_world *world, const mw_entity *top, mw_ids *ids) {
    if (!MW_PUSH(*ids, top->id)) return false;
    for (size_t i = 0; i < ids->count; i++) {
        for (uint32_t id = 1; id <= world->last_table; id++) {
            mw_table *table = mw_world_table(world, id);
            if (!table || !table->count || table->use != MW_ENTITIES || table->layout->hidden) continue;
            if (!add_children(world, table, ids->items[i], top->id, ids)) return false;
        }
    }
    return true;
}
