#include "world/rooms.h"

#include <stdlib.h>

#include "world/journal.h"

/* An encoded number, which is too short to need the heap. */
typedef struct {
    uint8_t data[1 + MW_MAX_UINT_BYTES];
    size_t size;
} short_value;

static short_value encode_uint(uint64_t number) {
    short_value value;
    value.size = mw_put_uint(value.data, number);
    return value;
}

/* As a key, which is a plain value. */
static short_value encode_player(uint64_t player) {
    short_value value = {{MW_TAG_INT}};
    value.size = 1 + mw_put_uint(value.data + 1, mw_zigzag((int64_t)player));
    return value;
}

static mw_bytes bytes_of(const short_value *value) {
    return (mw_bytes){value->data, value->size};
}

static mw_entity *find_in(const mw_world *world, const mw_table *table, uint64_t player) {
    short_value key = encode_player(player);
    return table->count ? mw_world_find_key(world, table, bytes_of(&key)) : NULL;
}

/* A restore may bring back a saved occupant for a player who has one already. The newer is where they are now. A client
 * is sent only the occupants of its own room, and need not see that room itself. */
mw_entity *mw_rooms_find_occupant(const mw_world *world, uint64_t player) {
    mw_entity *newest = NULL;
    for (size_t i = 0; world->has_rooms && i < world->occupant_tables.count; i++) {
        mw_entity *occupant = find_in(world, world->occupant_tables.items[i], player);
        if (!mw_entity_exists(occupant) || (newest && newest->id > occupant->id)) continue;
        if (!world->is_server || mw_world_find(world, mw_entity_room(occupant))) newest = occupant;
    }
    return newest;
}

uint64_t mw_player_room(const mw_world *world, uint64_t player) {
    const mw_entity *occupant = mw_rooms_find_occupant(world, player);
    return occupant ? mw_entity_room(occupant) : 0;
}

bool mw_rooms_place(mw_world *world, mw_entity *top, uint64_t room) {
    short_value id = encode_uint(room);
    for (mw_entity *member = top; member; member = mw_family_next(top, member)) {
        uint32_t field = member->table->layout->room_field;
        if (field && !member->dead && !mw_journal_write(world, member, field, bytes_of(&id))) return false;
    }
    return true;
}

/* A mod that has a type of entity has both tables. */
static mw_table *find_occupant_table(const mw_world *world, const mw_table *rooms) {
    for (size_t i = 0; i < world->occupant_tables.count; i++) {
        mw_table *table = world->occupant_tables.items[i];
        if (table->mod == rooms->mod && table->layout && table->layout->saved == rooms->layout->saved) return table;
    }
    return NULL;
}

bool mw_rooms_place_player(mw_world *world, uint64_t player, const mw_entity *room) {
    if (room && mw_player_room(world, player) == room->id) return true;
    for (size_t i = 0; i < world->occupant_tables.count; i++) {
        mw_entity *old = find_in(world, world->occupant_tables.items[i], player);
        if (old && !mw_journal_despawn(world, old)) return false;
    }
    if (!room) return true;
    short_value key = encode_player(player), owner = encode_uint(player);
    mw_table *table = find_occupant_table(world, room->table);
    mw_entity *occupant = table ? mw_journal_spawn(world, table, 0, bytes_of(&key)) : NULL;
    return occupant && mw_journal_write(world, occupant, MW_FIELD_OWNER, bytes_of(&owner)) &&
           mw_rooms_place(world, occupant, room->id);
}

static bool drop_older_occupants(mw_world *world) {
    for (size_t i = 0; i < world->occupant_tables.count; i++) {
        for (mw_entity *entity = world->occupant_tables.items[i]->first; entity; entity = entity->next) {
            const mw_entity *newest = mw_rooms_find_occupant(world, mw_entity_ref(entity, MW_FIELD_OWNER));
            if (newest && newest != entity && !mw_journal_despawn(world, entity)) return false;
        }
    }
    return true;
}

bool mw_rooms_mend(mw_world *world) {
    for (uint32_t id = 1; world->has_rooms && id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        for (mw_entity *root = table ? table->first : NULL; root; root = root->next) {
            bool has_family = root->first_child && !root->parent && !root->dead;
            if (has_family && !mw_rooms_place(world, root, mw_entity_room(root))) return false;
        }
    }
    return drop_older_occupants(world);
}

bool mw_rooms_range(mw_world *world, mw_table *table, uint64_t room, mw_range *range) {
    const mw_tree *tree;
    if (!mw_index_open(world, table, table->layout->room_field, &tree)) return false;
    *range = mw_index_equal(tree, (mw_entry){.key = room, .group = room ? MW_GROUP_VALUE : MW_GROUP_NIL});
    return true;
}

bool mw_rooms_list(mw_world *world, uint64_t room, mw_ids *ids) {
    for (uint32_t id = 1; world->has_rooms && id <= world->last_table; id++) {
        mw_table *table = mw_world_table(world, id);
        if (!table || !table->count || !mw_table_has_rooms(table)) continue;
        mw_range range;
        if (!mw_rooms_range(world, table, room, &range)) return false;
        for (uint32_t at = range.from; at < range.to; at++) {
            if (!MW_PUSH(*ids, mw_tree_at(range.tree, at)->id)) return false;
        }
    }
    return true;
}

static bool has_saved_member(const mw_entity *entity) {
    const mw_entity *root = mw_family_root(entity), *member = root;
    while (member && (member->dead || !member->table->layout->saved)) member = mw_family_next(root, member);
    return member != NULL;
}

/* The journal grows meanwhile, which is how the rooms inside a room get their turn. */
bool mw_rooms_clear_despawned(mw_world *world, size_t mark, bool spares_saved) {
    mw_ids contents = {0};
    bool ok = true;
    for (size_t i = mark; ok && world->has_rooms && i < world->journal.count; i++) {
        if (world->journal.items[i].kind != MW_UNDO_DESPAWN) continue;
        contents.count = 0;
        uint64_t room = world->journal.items[i].entity->id;
        ok = mw_rooms_list(world, room, &contents);
        for (size_t at = 0; ok && at < contents.count; at++) {
            mw_entity *entity = mw_world_find(world, contents.items[at]);
            bool is_inside = entity && mw_entity_room(mw_family_root(entity)) == room;
            if (is_inside && !(spares_saved && has_saved_member(entity))) ok = mw_journal_despawn(world, entity);
        }
    }
    free(contents.items);
    return ok;
}
