/* `moonwire.sys.recording`: records play, and plays it again on another server. lua/types/sys/recording.lua describes
 * each function. */
#include <string.h>

#include "script/messages.h"
#include "script/typed.h"
#include "server/input_buffer.h"
#include "server/libraries.h"
#include "server/requests.h"

#define STAND_IN_ROUND_TRIP_MS 100

/* Recording */

/* (room) */
static int sys_take(lua_State *L) {
    mw_recording *recording = &mw_server_of(L)->recording;
    size_t room = (size_t)mw_check_unsigned(L, 1, INT32_MAX);
    bool is_whole = !recording->entries.failed && recording->entries.size < recording->room;
    mw_push_bytes(L, recording->entries.failed ? mw_bytes_of("") : mw_buf_bytes(&recording->entries));
    lua_pushboolean(L, is_whole);
    recording->room = room > recording->entries.size ? room - recording->entries.size : 0;
    if (recording->room && is_whole) recording->entries.size = 0; /* it keeps its memory, since as much will follow */
    else mw_buf_free(&recording->entries);
    recording->ticks = UINT64_MAX; /* so that each piece says which tick it starts in */
    return 2;
}

static int sys_is_on(lua_State *L) {
    lua_pushboolean(L, mw_server_of(L)->recording.room > 0);
    return 1;
}

static int sys_note(lua_State *L) {
    mw_server *server = mw_server_of(L);
    mw_bytes note = mw_check_bytes(L, 1);
    if (mw_recording_begin(&server->recording, server->ticks, MW_ENTRY_NOTE))
        mw_write_blob(&server->recording.entries, note);
    return 0;
}

static int sys_add_spawns(lua_State *L) {
    mw_server *server = mw_server_of(L);
    mw_record_spawns(&server->recording, server->ticks, &mw_state_of(L)->world);
    return 0;
}

/* (rows, is_first) */
static int sys_copy_world(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    size_t rows = (size_t)mw_check_unsigned(L, 1, INT32_MAX);
    if (mw_script_of(L)->transactions.depth) mw_raise(L, "a transaction is open");
    if (lua_toboolean(L, 2)) world->recording = (mw_cursor){0};
    mw_buf *out = mw_scratch_encoder(L).out;
    if (!lua_toboolean(L, 2)) mw_copy_despawns(world, out);
    size_t deleted = out->size;
    if (!lua_toboolean(L, 2)) mw_copy_changes(world, out);
    bool is_done = mw_copy_slice(world, rows, out);
    if (out->failed) mw_raise_no_memory(L);
    mw_push_bytes(L, (mw_bytes){out->data, deleted});
    mw_push_bytes(L, out->size ? (mw_bytes){out->data + deleted, out->size - deleted} : mw_bytes_of(""));
    lua_pushboolean(L, is_done);
    lua_pushinteger(L, (lua_Integer)world->last_id);
    return 4;
}

/* Replaying */

static void push_uint(lua_State *L, mw_reader *reader) {
    lua_pushinteger(L, (lua_Integer)mw_read_uint(reader, INT64_MAX));
}

/* Pushes a message's id, its player, its fields, its stamp, and for a hold whether it is pressed. A reference stays
 * one even if there is no such entity here. */
static void push_message(lua_State *L, uint64_t id, mw_reader *reader) {
    const mw_message *message = mw_catalog_message(&mw_state_of(L)->catalog, id);
    if (!message) mw_raise(L, "the recording is damaged");
    lua_pushinteger(L, (lua_Integer)id);
    push_uint(L, reader);
    mw_bytes fields = mw_read_blob(reader, SIZE_MAX);
    bool is_down = message->kind == MW_HOLD && fields.size && fields.data[--fields.size];
    mw_decode_typed(&(mw_decoder){L, mw_reader_of(fields), mw_state_of(L), .keeps_references = true}, message->fields);
    mw_push_bytes(L, message->kind == MW_INPUT ? mw_bytes_of("") : mw_read_blob(reader, SIZE_MAX));
    lua_pushboolean(L, is_down);
}

/* (entries, offset) */
static int sys_read(lua_State *L) {
    mw_bytes entries = mw_check_bytes(L, 1);
    mw_reader reader = mw_reader_of(entries);
    mw_read_raw(&reader, (size_t)mw_check_unsigned(L, 2, entries.size));
    lua_settop(L, 2);
    uint64_t kind = mw_read_uint(&reader, UINT32_MAX);
    static const char *const names[] = {"tick", "note", "spawn", "message"};
    lua_pushstring(L, names[kind < MW_ENTRY_MESSAGE ? kind : MW_ENTRY_MESSAGE]);
    if (kind == MW_ENTRY_TICK || kind == MW_ENTRY_SPAWN) push_uint(L, &reader);
    if (kind == MW_ENTRY_SPAWN) push_uint(L, &reader);
    if (kind == MW_ENTRY_NOTE || kind == MW_ENTRY_SPAWN) mw_push_bytes(L, mw_read_blob(&reader, SIZE_MAX));
    if (kind >= MW_ENTRY_MESSAGE) push_message(L, kind - MW_ENTRY_MESSAGE, &reader);
    if (reader.failed) mw_raise(L, "the recording is damaged");
    lua_pushinteger(L, (lua_Integer)(entries.size - reader.left));
    lua_replace(L, 2);
    return lua_gettop(L) - 1;
}

static bool discard(mw_conn *conn, mw_channel channel, mw_bytes packet) {
    (void)conn, (void)channel, (void)packet;
    return true;
}

static void stay_open(mw_conn *conn, uint32_t code) {
    (void)conn, (void)code;
}

/* (placeholder, key). Nothing polls this link or writes to its connection, so all stand-ins share them. */
static int sys_stand_in(lua_State *L) {
    static const mw_link_ops ops = {.send = discard, .close = stay_open};
    static mw_link link = {&ops};
    static mw_conn conn = {"replay", .link = &link, .round_trip_ms = STAND_IN_ROUND_TRIP_MS, .trusted = true};
    mw_peer *peer = mw_check_peer(L, 1);
    mw_bytes key = mw_check_bytes(L, 2);
    luaL_argcheck(L, peer && !peer->conn && key.size == MW_KEY_BYTES, 1, "not a placeholder and a key");
    peer->conn = &conn;
    memcpy(peer->key, key.data, MW_KEY_BYTES);
    return 0;
}

/* (peer, message, fields, stamp, is_down) */
static int sys_play(lua_State *L) {
    mw_server *server = mw_server_of(L);
    mw_peer *peer = mw_check_peer(L, 1);
    mw_message *message = mw_check_message(L, 2);
    luaL_argcheck(L, peer && peer->player && message->kind != MW_EVENT, 1, "not a player's message");
    if (message->predicted && !mw_input_buffer_open(server, peer)) mw_raise_no_memory(L);
    mw_push_bytes(L, mw_encode_fields(L, message, false, 3));
    lua_pushlstring(L, lua_toboolean(L, 5) ? "\1" : "\0", message->kind == MW_HOLD);
    lua_concat(L, 2);
    mw_run_recorded(server, peer, (mw_arrival){message, mw_check_bytes(L, -1), mw_check_bytes(L, 4)});
    if (server->denial.failed) mw_raise_no_memory(L);
    mw_reader denial = mw_reader_of(mw_buf_bytes(&server->denial));
    if (denial.left) {
        mw_push_bytes(L, mw_read_blob(&denial, SIZE_MAX));
        mw_push_bytes(L, mw_read_blob(&denial, SIZE_MAX));
        return 2;
    }
    lua_pushnil(L);
    if (message->reply) mw_push_typed(L, message->reply, mw_buf_bytes(&server->reply), false);
    else lua_pushnil(L);
    return 2;
}

const luaL_Reg mw_sys_recording[] = {
    {"take", sys_take}, {"is_on", sys_is_on},       {"note", sys_note}, {"copy_world", sys_copy_world},
    {"read", sys_read}, {"stand_in", sys_stand_in}, {"play", sys_play}, {"add_spawns", sys_add_spawns},
    {NULL, NULL},
};
