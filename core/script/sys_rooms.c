/* `moonwire.sys.rooms`: who and what is in which room. sandbox/rooms.lua has checked the arguments' types. */
#include "script/handle.h"
#include "script/libraries.h"
#include "script/placing.h"
#include "vm/budget.h"
#include "world/rooms.h"

static const mw_handle *check_handle(lua_State *L, int index) {
    const mw_handle *handle = mw_handle_test(L, index);
    luaL_argcheck(L, handle, index, "an entity or a player");
    return handle;
}

static void reveal_occupants(mw_world *world) {
    for (size_t i = 0; i < world->occupant_tables.count; i++)
        mw_world_reveal_table(world, world->occupant_tables.items[i]);
}

static void place_player(lua_State *L, uint64_t player) {
    mw_world *world = &mw_state_of(L)->world;
    if (!world->is_server) mw_raise(L, "only the server puts a player in a room");
    const mw_entity *room = lua_isnil(L, 2) ? NULL : mw_check_entity(L, 2);
    if (!lua_isnil(L, 2) && !mw_entity_exists(room)) mw_raise(L, "that room no longer exists");
    reveal_occupants(world);
    if (!mw_rooms_place_player(world, player, room)) mw_raise_no_memory(L);
}

/* (entity or player, room) */
static int sys_place(lua_State *L) {
    const mw_handle *handle = check_handle(L, 1);
    mw_require_authority(L);
    lua_settop(L, 2);
    if (handle->tag == MW_TAG_PLAYER) return place_player(L, handle->id), 0;
    mw_entity *entity = mw_world_find(&mw_state_of(L)->world, handle->id);
    if (!entity) mw_raise(L, "cannot place an entity that no longer exists");
    mw_place_entity(L, entity, 2);
    return 0;
}

/* A despawned entity still has its room in its `despawn` listeners, as it has its fields. */
static int sys_room_of(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    const mw_handle *handle = check_handle(L, 1);
    const mw_entity *entity =
        handle->tag == MW_TAG_PLAYER ? mw_rooms_find_occupant(world, handle->id) : mw_check_entity(L, 1);
    if (handle->tag == MW_TAG_PLAYER) reveal_occupants(world);
    else mw_world_reveal_entity(world, entity);
    if (entity && mw_entity_room(entity)) mw_handle_push(L, MW_TAG_ENTITY, mw_entity_room(entity));
    else lua_pushnil(L);
    return 1;
}

/* The player whom an occupant stands for, if they are online and it is where they are; otherwise 0. */
static uint64_t present_player(const mw_state *state, const mw_entity *occupant) {
    const mw_player *player = mw_roster_player(&state->roster, mw_entity_ref(occupant, MW_FIELD_OWNER));
    return player && player->online && mw_rooms_find_occupant(&state->world, player->id) == occupant ? player->id : 0;
}

static void append(lua_State *L, mw_tag tag, uint64_t id) {
    mw_budget_step(L, 1);
    mw_handle_push(L, tag, id);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

static int push_list(lua_State *L, mw_table_use use) {
    mw_state *state = mw_state_of(L);
    uint64_t room = mw_handle_check(L, 1, MW_TAG_ENTITY);
    lua_newtable(L);
    for (uint32_t id = 1; state->world.has_rooms && id <= state->world.last_table; id++) {
        mw_table *table = mw_world_table(&state->world, id);
        if (!table || table->use != use || !mw_table_has_rooms(table)) continue;
        mw_world_reveal_table(&state->world, table);
        mw_range range;
        if (!mw_rooms_range(&state->world, table, room, &range)) mw_raise_no_memory(L);
        for (uint32_t at = range.from; at < range.to; at++) {
            const mw_entity *entity = mw_tree_at(range.tree, at)->entity;
            uint64_t player = use == MW_OCCUPANTS ? present_player(state, entity) : 0;
            if (player) append(L, MW_TAG_PLAYER, player);
            else if (use == MW_ENTITIES) append(L, MW_TAG_ENTITY, entity->id);
        }
    }
    return 1;
}

static int sys_players(lua_State *L) {
    return push_list(L, MW_OCCUPANTS);
}

static int sys_contents(lua_State *L) {
    return push_list(L, MW_ENTITIES);
}

const luaL_Reg mw_sys_rooms[] = {
    {"place", sys_place}, {"room_of", sys_room_of}, {"players", sys_players}, {"contents", sys_contents}, {NULL, NULL}};

static int sys_idle_occupants(lua_State *L) {
    const mw_state *state = mw_state_of(L);
    lua_newtable(L);
    for (size_t i = 0; i < state->world.occupant_tables.count; i++) {
        for (const mw_entity *entity = state->world.occupant_tables.items[i]->first; entity; entity = entity->next) {
            if (mw_entity_exists(entity) && !present_player(state, entity)) append(L, MW_TAG_ENTITY, entity->id);
        }
    }
    return 1;
}

static int sys_evict(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_entity *entity = mw_world_find(world, mw_handle_check(L, 1, MW_TAG_ENTITY));
    mw_require_transaction(L);
    size_t mark = mw_journal_mark(world);
    if (entity && !(mw_journal_despawn(world, entity) && mw_rooms_clear_despawned(world, mark, true)))
        mw_raise_no_memory(L);
    return 0;
}

static int sys_is_any_placed(lua_State *L) {
    const mw_entity *entity = mw_check_table(L, 1)->first;
    while (entity && (entity->dead || !mw_entity_room(entity))) entity = entity->next;
    lua_pushboolean(L, entity != NULL);
    return 1;
}

static int sys_player_moves(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)mw_state_of(L)->world.player_moves);
    return 1;
}

static int sys_id_for_player(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)mw_player_room(&mw_state_of(L)->world, (uint64_t)luaL_checkinteger(L, 1)));
    return 1;
}

const luaL_Reg mw_sys_rooms_trusted[] = {{"player_moves", sys_player_moves},     {"id_for_player", sys_id_for_player},
                                         {"idle_occupants", sys_idle_occupants}, {"evict", sys_evict},
                                         {"is_any_placed", sys_is_any_placed},   {NULL, NULL}};
