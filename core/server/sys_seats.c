/* `moonwire.sys.seats`: how a game stops on one host and goes on at another, with its players still online.
 * lua/types/sys/seats.lua describes each function. */
#include "script/plain.h"
#include "server/libraries.h"
#include "server/state.h"
#include "sync/interest.h"

static int sys_freeze(lua_State *L) {
    mw_server_of(L)->is_frozen = lua_toboolean(L, 1);
    return 0;
}

static int sys_ticks(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)mw_server_of(L)->ticks);
    return 1;
}

static int sys_resume_ticks(lua_State *L) {
    mw_time *time = &mw_state_of(L)->time;
    mw_server *server = mw_server_of(L);
    server->ticks = mw_check_unsigned(L, 1, 1ULL << 43); /* so that the time in microseconds cannot overflow */
    mw_time_set(time, (double)server->ticks / time->tick_hz);
    return 0;
}

static int sys_reserve(lua_State *L) {
    const mw_peer *placeholder = mw_hub_add_placeholder(&mw_state_of(L)->hub);
    if (!placeholder) mw_raise_no_memory(L);
    lua_pushinteger(L, placeholder->id);
    return 1;
}

/* (placeholder, arrived) */
static int sys_fill(lua_State *L) {
    mw_peer *placeholder = mw_check_peer(L, 1), *arrived = mw_check_peer(L, 2);
    bool fits = placeholder && placeholder->state == MW_PEER_OPEN && !placeholder->conn && arrived &&
                arrived->state == MW_PEER_OPEN && arrived->conn && !arrived->player;
    if (fits) mw_hub_fill_placeholder(placeholder, arrived);
    lua_pushboolean(L, fits);
    return 1;
}

/* Each focus is a player, an entity and a mod's slot as uints, and then the radius. */
static int sys_pack_focuses(lua_State *L) {
    const mw_roster *roster = &mw_state_of(L)->roster;
    mw_buf *out = mw_scratch_encoder(L).out;
    for (size_t i = 0; i < roster->online.count; i++) {
        const mw_focus *focus = &roster->online.items[i]->peer->replica->focus;
        if (!focus->id) continue;
        mw_write_uint(out, roster->online.items[i]->id);
        mw_write_uint(out, focus->id);
        mw_write_uint(out, focus->mod);
        mw_write_f64(out, focus->sphere.radius);
    }
    return mw_push_buffer(L, out);
}

static int sys_unpack_focuses(lua_State *L) {
    const mw_state *state = mw_state_of(L);
    for (mw_reader reader = mw_reader_of(mw_check_bytes(L, 1)); reader.left;) {
        const mw_player *player = mw_roster_player(&state->roster, mw_read_uint(&reader, MW_MAX_PLAYER_ID));
        const mw_entity *entity = mw_world_find(&state->world, mw_read_uint(&reader, INT64_MAX));
        uint32_t slot = (uint32_t)mw_read_uint(&reader, MW_MAX_MODS - 1);
        double radius = mw_read_f64(&reader);
        if (reader.failed || !(radius >= 0)) mw_raise(L, "malformed data");
        if (player && entity) mw_sync_focus(player->peer->replica, entity, radius, slot);
    }
    return 0;
}

const luaL_Reg mw_sys_seats[] = {
    {"freeze", sys_freeze},
    {"ticks", sys_ticks},
    {"resume_ticks", sys_resume_ticks},
    {"reserve", sys_reserve},
    {"fill", sys_fill},
    {"pack_focuses", sys_pack_focuses},
    {"unpack_focuses", sys_unpack_focuses},
    {NULL, NULL},
};
