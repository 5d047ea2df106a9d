/* `moonwire.sys.routes`, which says who hears whom, and the part of `moonwire.sys.seats` that takes the routes to
 * another host. lua/types/sys describes each function. */

#include "script/plain.h"
#include "server/libraries.h"
#include "server/state.h"

static mw_voice *voice_of(lua_State *L) {
    return &mw_server_of(L)->voice;
}

/* Returns NULL if the player is away, or has just been closed for lack of memory. */
static mw_voice_route *find_route(lua_State *L, uint64_t player_id, uint32_t mod) {
    const mw_player *player = mw_roster_player(&mw_state_of(L)->roster, player_id);
    return player ? mw_voice_route_of(voice_of(L), player->peer, mod) : NULL;
}

static mw_voice_route *check_own_route(lua_State *L) {
    return find_route(L, mw_handle_check(L, 1, MW_TAG_PLAYER), mw_instance_of(L)->id.slot);
}

static int sys_pack_list(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = (size_t)lua_rawlen(L, 1);
    if (count > MW_MAX_VOICE_LIST) mw_raise(L, "mw.voice's list has at most %d players", MW_MAX_VOICE_LIST);
    mw_buf *out = mw_scratch_encoder(L).out;
    for (size_t i = 1; i <= count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, (lua_Integer)i);
        const mw_handle *player = mw_handle_test(L, -1);
        if (!player || player->tag != MW_TAG_PLAYER)
            mw_raise(L, "each of mw.voice's listeners must be a player, not %s", mw_type_name(L, -1));
        mw_write_uint(out, player->id);
    }
    return mw_push_buffer(L, out);
}

static int sys_set(lua_State *L) {
    static const char *const kinds[] = {"nobody", "everyone", "radius", "list", "room", NULL};
    mw_voice_route_kind kind = (mw_voice_route_kind)luaL_checkoption(L, 2, NULL, kinds);
    double radius = kind == MW_ROUTE_RADIUS ? luaL_checknumber(L, 3) : 0;
    mw_bytes list = kind == MW_ROUTE_LIST ? mw_check_bytes(L, 3) : MW_NO_BYTES;
    mw_voice_route *route = check_own_route(L);
    if (route && !mw_voice_set_route(voice_of(L), route, kind, radius, list)) mw_raise_no_memory(L);
    return 0;
}

static int sys_silence(lua_State *L) {
    mw_voice_route *route = check_own_route(L);
    if (route) route->silences = lua_toboolean(L, 2);
    voice_of(L)->route_changes++;
    return 0;
}

static int sys_speakers(lua_State *L) {
    const mw_roster *roster = &mw_state_of(L)->roster;
    lua_newtable(L);
    lua_Integer count = 0;
    for (size_t i = 0; i < roster->online.count; i++) {
        const mw_voice_member *member = roster->online.items[i]->peer->voice;
        if (!member || !member->is_announced) continue;
        mw_handle_push(L, MW_TAG_PLAYER, roster->online.items[i]->id);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

const luaL_Reg mw_sys_routes[] = {
    {"pack_list", sys_pack_list}, {"set", sys_set}, {"silence", sys_silence}, {"speakers", sys_speakers}, {NULL, NULL}};

static int sys_lift(lua_State *L) {
    mw_voice_lift(voice_of(L), mw_check_slot(L, 1));
    return 0;
}

/* (peer, is listening, blocked ids). The ids come from the client, so anything else in that list matches nobody. */
static int sys_listen(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    luaL_checktype(L, 3, LUA_TTABLE);
    size_t count = (size_t)lua_rawlen(L, 3);
    bool fits = count <= MW_MAX_VOICE_BLOCKS;
    mw_voice_member *member = peer && fits ? mw_voice_member_of(voice_of(L), peer) : NULL;
    lua_pushboolean(L, fits);
    if (!member) return 1;
    if (!MW_RESERVE(member->blocked, count)) {
        mw_peer_close_for_memory(peer);
        return 1;
    }
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 3, (lua_Integer)i + 1);
        lua_Integer id = lua_isinteger(L, -1) ? lua_tointeger(L, -1) : 0;
        member->blocked.items[i] = id > 0 && id <= MW_MAX_PLAYER_ID ? (uint32_t)id : 0;
    }
    member->blocked.count = count;
    member->is_listening = lua_toboolean(L, 2);
    voice_of(L)->are_listeners_current = false;
    return 1;
}

static int sys_counts(lua_State *L) {
    static const char *const reasons[MW_VOICE_DROP_COUNT] = {"oversized", "malformed", "rate", "silenced", "crowded"};
    const mw_voice *voice = voice_of(L);
    lua_pushinteger(L, (lua_Integer)voice->frames_in);
    lua_pushinteger(L, (lua_Integer)voice->frames_out);
    lua_newtable(L);
    for (int reason = 0; reason < MW_VOICE_DROP_COUNT; reason++)
        mw_set_integer(L, reasons[reason], voice->dropped[reason]);
    return 3;
}

const luaL_Reg mw_sys_routes_trusted[] = {
    {"lift", sys_lift}, {"listen", sys_listen}, {"counts", sys_counts}, {NULL, NULL}};

/* Each player is a uint id, a uint that is 1 if they are announced as speaking, and a uint count of routes. Each route
 * is its mod, its kind and whether it silences, as uints; and then an f64 for a radius, or a blob for a list. */
static int sys_pack_voice(lua_State *L) {
    const mw_voice *voice = voice_of(L);
    mw_buf *out = mw_scratch_encoder(L).out;
    for (size_t i = 0; i < voice->members.count; i++) {
        const mw_voice_member *member = voice->members.items[i];
        if (!member->peer->player || (!member->routes.count && !member->is_announced)) continue;
        mw_write_uint(out, member->peer->player);
        mw_write_uint(out, member->is_announced);
        mw_write_uint(out, member->routes.count);
        for (size_t at = 0; at < member->routes.count; at++) {
            const mw_voice_route *route = &member->routes.items[at];
            mw_write_uint(out, route->mod);
            mw_write_uint(out, route->kind);
            mw_write_uint(out, route->silences);
            if (route->kind == MW_ROUTE_RADIUS) mw_write_f64(out, route->radius);
            if (route->kind == MW_ROUTE_LIST) mw_write_blob(out, mw_buf_bytes(&route->list));
        }
    }
    return mw_push_buffer(L, out);
}

static bool is_list(mw_bytes list) {
    mw_reader ids = mw_reader_of(list);
    for (size_t count = 0; ids.left && count < MW_MAX_VOICE_LIST; count++) mw_read_uint(&ids, MW_MAX_PLAYER_ID);
    return mw_reader_done(&ids);
}

static void unpack_route(lua_State *L, uint64_t player_id, mw_reader *reader) {
    uint32_t mod = (uint32_t)mw_read_uint(reader, MW_MAX_MODS - 1);
    mw_voice_route_kind kind = (mw_voice_route_kind)mw_read_uint(reader, MW_ROUTE_ROOM);
    bool silences = mw_read_uint(reader, 1);
    double radius = kind == MW_ROUTE_RADIUS ? mw_read_f64(reader) : 0;
    mw_bytes list = kind == MW_ROUTE_LIST ? mw_read_blob(reader, SIZE_MAX) : MW_NO_BYTES;
    if (reader->failed || !(radius >= 0) || !is_list(list)) mw_raise(L, "malformed data");
    mw_voice_route *route = find_route(L, player_id, mod);
    if (!route) return;
    route->silences = silences;
    if (!mw_voice_set_route(voice_of(L), route, kind, radius, list)) mw_raise_no_memory(L);
}

static int sys_unpack_voice(lua_State *L) {
    mw_voice *voice = voice_of(L);
    for (mw_reader reader = mw_reader_of(mw_check_bytes(L, 1)); reader.left;) {
        uint64_t id = mw_read_uint(&reader, MW_MAX_PLAYER_ID);
        bool is_announced = mw_read_uint(&reader, 1);
        for (uint64_t left = mw_read_uint(&reader, MW_MAX_MODS); left > 0; left--) unpack_route(L, id, &reader);
        if (reader.failed) mw_raise(L, "malformed data");
        const mw_player *player = is_announced ? mw_roster_player(voice->roster, id) : NULL;
        mw_voice_member *member = player ? mw_voice_member_of(voice, player->peer) : NULL;
        if (member) member->is_announced = voice->has_speakers = true;
    }
    return 0;
}

static int sys_voice_changes(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)voice_of(L)->route_changes);
    return 1;
}

const luaL_Reg mw_sys_voice_seats[] = {{"voice_changes", sys_voice_changes},
                                       {"pack_voice", sys_pack_voice},
                                       {"unpack_voice", sys_unpack_voice},
                                       {NULL, NULL}};
