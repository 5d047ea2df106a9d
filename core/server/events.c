#include "server/events.h"

#include "script/handle.h"
#include "script/messages.h"
#include "server/libraries.h"

/* An unreliable event that mentions an absent or a new player must not overtake their name. It goes reliably while
 * roster frames are waiting, and otherwise depends on the last batch, by which they have all been sent. */
static void send_event(mw_script *script, mw_peer *peer, mw_message *message, mw_bytes fields, bool unreliable) {
    uint32_t last_batch = (uint32_t)mw_peer_batches(peer);
    if (mw_roster_introduce_message(&script->state->roster, peer, message->fields, fields) && unreliable) {
        unreliable = !peer->preface.size;
        if (unreliable && peer->gate_batch != last_batch + 1) peer->gate_batch = last_batch;
    }
    if (!unreliable) mw_peer_queue_message(peer, message, fields);
    else if (!mw_peer_queue_unreliable(peer, message, fields))
        mw_report_refusal(script, peer, message, mw_bytes_of("rate"));
}

static bool must_hold(const mw_peer *peer, const mw_message *message) {
    mw_gate gate = peer->gates[message->mod];
    bool readable = message->id < peer->readable.count && peer->readable.items[message->id];
    return gate == MW_GATE_WAITING || (gate == MW_GATE_SWAPPING && !readable);
}

/* Sends or drops an event that need not be held. */
static void deliver(mw_script *script, mw_peer *peer, mw_message *message, mw_bytes fields, bool unreliable) {
    mw_gate gate = peer->gates[message->mod];
    if (gate != MW_GATE_SHUT) message->bytes += fields.size;
    if (gate == MW_GATE_SHUT) mw_report_refusal(script, peer, message, mw_bytes_of("inactive"));
    else if (!message->current) mw_report_refusal(script, peer, message, mw_bytes_of("stale"));
    else send_event(script, peer, message, fields, unreliable && gate == MW_GATE_OPEN);
}

/* How much may be held for a peer, with this event. */
static size_t most_held(const mw_effect *effect) {
    if (effect->message->unreliable) return MW_MAX_HELD_UNRELIABLE_BYTES;
    return effect->subject ? MW_MAX_HELD_BYTES : MW_MAX_HELD_BROADCAST_BYTES;
}

/* When too much is held, the event is dropped and not the player, because it is the server that has made them wait for
 * a download. The loss is counted, so that they can be told of it once their copy of the mod runs. */
static void hold(mw_script *script, mw_peer *peer, const mw_effect *effect, mw_bytes fields) {
    if (peer->held.size + fields.size <= most_held(effect)) {
        mw_peer_hold_message(peer, effect->message, fields);
        return;
    }
    if (!effect->message->unreliable) peer->lost_events++;
    mw_report_refusal(script, peer, effect->message, mw_bytes_of("inactive"));
}

/* Sends, holds or drops one event for one peer, as the gate of its mod says.
 * An unreliable event that must wait for the disk goes reliably, since only batches can wait. */
static void route(mw_script *script, mw_peer *peer, const mw_effect *effect) {
    mw_message *message = effect->message;
    mw_bytes fields = mw_cell_bytes(&effect->data);
    const mw_commits *commits = &script->state->world.commits;
    bool unreliable = message->unreliable && !mw_is_unsynced(commits, commits->dependency);
    if (peer->gates[message->mod] != MW_GATE_SHUT) mw_await_dependency(script->state, peer);
    if (must_hold(peer, message)) hold(script, peer, effect, fields);
    else deliver(script, peer, message, fields, unreliable);
}

/* An event that was held goes reliably, since the reason for sending it unreliably has passed. */
bool mw_release_event(void *side, mw_peer *peer, uint32_t id, mw_bytes fields) {
    mw_script *script = ((mw_server *)side)->script;
    mw_message *message = mw_catalog_message(&script->state->catalog, id);
    if (must_hold(peer, message)) return false;
    deliver(script, peer, message, fields, false);
    return true;
}

/* The effect's subject is the player, or 0 for everyone. */
static void perform_send(void *context, const mw_effect *effect) {
    mw_script *script = context;
    const mw_roster *roster = &script->state->roster;
    const mw_player *player = mw_roster_player(roster, (uint64_t)effect->subject);
    if (player) route(script, player->peer, effect);
    for (size_t i = 0; !effect->subject && i < roster->online.count; i++) {
        route(script, roster->online.items[i]->peer, effect);
    }
}

/* (message, fields, players) */
static int sys_send(lua_State *L) {
    static const mw_effect_kind send = {perform_send};
    mw_message *message = mw_check_message(L, 1);
    lua_settop(L, 3);
    mw_effect effect = {.kind = &send, .message = message};
    mw_bytes fields = mw_encode_fields(L, message, false, 2);
    if (lua_isnil(L, 3)) {
        mw_charge_send(L, 0, fields.size);
        mw_add_effect(L, effect, fields);
        return 0;
    }
    luaL_checktype(L, 3, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(L, 3, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        effect.subject = (int64_t)mw_handle_check(L, -1, MW_TAG_PLAYER);
        if (!mw_roster_player(&mw_state_of(L)->roster, (uint64_t)effect.subject)) continue;
        mw_charge_send(L, (uint64_t)effect.subject, fields.size);
        mw_add_effect(L, effect, fields);
    }
    return 0;
}

const luaL_Reg mw_sys_events[] = {{"send", sys_send}, {NULL, NULL}};
