/* Messages on their way out: encoded when a script sends them, queued once its transaction commits. */
#include "script/vm.h"

mw_bytes mw_encode_fields(lua_State *L, const mw_message *message, bool is_reply, int index) {
    if (lua_isnil(L, index)) {
        lua_newtable(L);
        lua_replace(L, index);
    }
    mw_encoder encoder = mw_scratch_encoder(L);
    if (is_reply) encoder.preamble = "bad reply: ";
    encoder.finite = !is_reply && message->kind != MW_EVENT;
    if (message->kind == MW_INPUT || message->unreliable) encoder.limit = MW_MAX_LOOSE_BYTES;
    mw_encode_typed(&encoder, index, is_reply ? message->reply : message->fields, false,
                    &(mw_path){.name = message->name});
    return mw_buf_bytes(encoder.out);
}

void mw_count_bytes(mw_script *script, const mw_message *message, size_t size) {
    mw_catalog_message(&script->state->catalog, message->id)->bytes += size;
}

void mw_report_refusal(mw_script *script, const mw_peer *peer, const mw_message *message, mw_bytes reason) {
    mw_script_notify(script, "refused", peer->id, mw_bytes_of(message->name), reason);
}

void mw_route_event(mw_script *script, mw_peer *peer, const mw_message *message, mw_bytes fields, bool unreliable) {
    mw_gate gate = peer->gates[message->mod];
    if (gate == MW_GATE_OPEN) mw_count_bytes(script, message, fields.size);
    if (gate == MW_GATE_SHUT) mw_report_refusal(script, peer, message, mw_bytes_of("inactive"));
    else if (gate != MW_GATE_OPEN) mw_peer_hold_message(peer, message, fields);
    else if (!message->current) mw_report_refusal(script, peer, message, mw_bytes_of("stale"));
    else if (!unreliable) mw_peer_queue_message(peer, message, fields);
    else if (!mw_peer_queue_loose(peer, message, fields)) mw_report_refusal(script, peer, message, mw_bytes_of("rate"));
}

void mw_perform_send(mw_script *script, const mw_effect *effect) {
    const mw_roster *roster = &script->state->roster;
    mw_bytes fields = mw_cell_bytes(&effect->data);
    const mw_player *player = mw_roster_player(roster, (uint64_t)effect->subject);
    if (player && player->peer)
        mw_route_event(script, player->peer, effect->message, fields, effect->message->unreliable);
    for (size_t i = 0; !effect->subject && i < roster->online.count; i++) {
        mw_route_event(script, roster->online.items[i]->peer, effect->message, fields, effect->message->unreliable);
    }
}

static void put_input(mw_script *script, mw_peer *peer, const mw_effect *effect) {
    if (!peer || mw_inputs_put(&peer->inputs, peer->inputs.serial + 1, effect->message, mw_cell_bytes(&effect->data)))
        return;
    mw_report_refusal(script, peer, effect->message, mw_bytes_of("rate"));
}

/* A client's first gate opens when the server says that it is ready. */
void mw_perform_request(mw_script *script, const mw_effect *effect) {
    mw_hub *hub = &script->state->hub;
    mw_peer *peer = mw_hub_server(&script->state->hub);
    if (effect->message->kind == MW_INPUT) {
        script->unanswered--;
        put_input(script, peer, effect);
        return;
    }
    if (!MW_PUSH(script->pending, ((mw_pending){effect->message, effect->vm, effect->subject}))) {
        if (peer) mw_peer_close(peer, "memory", mw_bytes_of(""));
        return;
    }
    if (!peer) return; /* the next tick answers `offline` */
    if (peer->gates[MW_TRUSTED] == MW_GATE_OPEN)
        mw_peer_queue_message(peer, effect->message, mw_cell_bytes(&effect->data));
    else mw_peer_hold_message(peer, effect->message, mw_cell_bytes(&effect->data));
    if (peer->outbox.size > MW_UP_BATCH_BYTES) mw_hub_send_outbox(hub, peer);
}

#define FRAME_BYTES 16 /* what a send costs besides its fields, so that empty ones count too */

/* A mod that floods gets an error, rather than its players a disconnection. */
static void charge(lua_State *L, uint64_t player, size_t size) {
    mw_vm *vm = mw_vm_of(L);
    if (player > MW_MAX_PLAYERS) return; /* there is no such player, so nothing is sent */
    if (!MW_RESERVE(vm->sends, player + 1)) mw_raise_no_memory(L);
    double cost = (double)(size + FRAME_BYTES);
    if (mw_hub_allows(&vm->script->state->hub, &vm->sends.items[player], cost, MW_SEND_BYTES_PER_S,
                      MW_SEND_BURST_BYTES))
        return;
    mw_raise(L, "a mod sends a player at most %d KiB a second", (int)(MW_SEND_BYTES_PER_S / MW_KIB));
}

static int sys_charge(lua_State *L) {
    charge(L, (uint64_t)luaL_checkinteger(L, 1), (size_t)luaL_checkinteger(L, 2));
    return 0;
}

static int sys_send(lua_State *L) {
    const mw_message *message = mw_check_message(L, 1);
    lua_settop(L, 3);
    mw_effect effect = {.kind = MW_EFFECT_SEND, .message = message};
    mw_bytes fields = mw_encode_fields(L, message, false, 2);
    if (lua_isnil(L, 3)) {
        charge(L, 0, fields.size);
        mw_effects_add(L, effect, fields);
        return 0;
    }
    luaL_checktype(L, 3, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(L, 3, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        effect.subject = (int64_t)mw_handle_check(L, -1, MW_TAG_PLAYER);
        charge(L, (uint64_t)effect.subject, fields.size);
        mw_effects_add(L, effect, fields);
    }
    return 0;
}

static int sys_request(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    const mw_message *message = mw_check_message(L, 1);
    const mw_peer *peer = mw_hub_server(&script->state->hub);
    size_t backlog = peer && peer->conn ? peer->conn->unacknowledged[MW_CHANNEL_ORDERED] : 0;
    if (script->unanswered >= MW_MAX_UNANSWERED || backlog > MW_MAX_QUEUED_BYTES) {
        mw_raise(L, "too many requests are waiting for the server's answer");
    }
    mw_effect effect = {.kind = MW_EFFECT_REQUEST, .message = message, .subject = luaL_checkinteger(L, 3)};
    uint8_t down = (uint8_t)lua_toboolean(L, 4);
    mw_encode_fields(L, message, false, 2);
    if (message->kind == MW_HOLD) mw_write_byte(&script->scratch, down);
    if (script->scratch.failed) mw_raise_no_memory(L);
    mw_effects_add(L, effect, mw_buf_bytes(&script->scratch));
    script->unanswered++;
    return 0;
}

static int sys_conform(lua_State *L) {
    const mw_message *message = mw_check_message(L, 1);
    mw_push_bytes(L, mw_encode_fields(L, message, false, 2));
    mw_push_typed(L, message->fields, mw_check_bytes(L, -1), false);
    return 1;
}

const luaL_Reg mw_sys_messages[] = {
    {"conform", sys_conform}, {"charge", sys_charge}, {"send", sys_send}, {"request", sys_request}, {NULL, NULL}};
