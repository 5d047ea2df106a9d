#include "script/messages.h"

#include "script/libraries.h"
#include "script/typed.h"

#define FRAME_BYTES 16 /* what a send costs besides its fields, so that empty ones count too */

mw_bytes mw_encode_fields(lua_State *L, const mw_message *message, bool is_reply, int index) {
    if (lua_isnil(L, index)) {
        lua_newtable(L);
        lua_replace(L, index);
    }
    mw_encoder encoder = mw_scratch_encoder(L);
    if (is_reply) encoder.preamble = "bad reply: ";
    encoder.finite = !is_reply && message->kind != MW_EVENT;
    if (message->kind == MW_INPUT || message->unreliable) encoder.limit = MW_MAX_UNRELIABLE_FIELDS_BYTES;
    if (message->kind == MW_INPUT && message->predicted) encoder.limit = MW_MAX_PREDICTED_INPUT_BYTES;
    mw_encode_typed(&encoder, index, is_reply ? message->reply : message->fields, false,
                    &(mw_path){.name = message->name});
    return mw_buf_bytes(encoder.out);
}

void mw_report_refusal(mw_script *script, const mw_peer *peer, const mw_message *message, mw_bytes reason) {
    mw_script_notify(script, "refused", peer->id, mw_bytes_of(message->name), reason);
}

void mw_charge_send(lua_State *L, uint64_t id, uint64_t size) {
    mw_instance *instance = mw_instance_of(L);
    const mw_player *player = mw_roster_player(&mw_state_of(L)->roster, id);
    if (id && !player) return; /* they are away, so nothing is sent */
    size_t slot = player ? player->slot : 0;
    if (!MW_RESERVE(instance->send_rates, slot + 1)) mw_raise_no_memory(L);
    mw_send_rate *rate = &instance->send_rates.items[slot];
    if (rate->player != id) *rate = (mw_send_rate){.player = (uint32_t)id};
    double cost = (double)(size + FRAME_BYTES);
    if (mw_hub_allows(&mw_state_of(L)->hub, &rate->bucket, cost, MW_SEND_BYTES_PER_S, MW_SEND_BURST_BYTES)) return;
    mw_raise(L, "a mod sends a player at most %d KiB a second", (int)(MW_SEND_BYTES_PER_S / MW_KIB));
}

static int sys_charge(lua_State *L) {
    mw_charge_send(L, (uint64_t)luaL_checkinteger(L, 1), mw_check_unsigned(L, 2, INT64_MAX));
    return 0;
}

static int sys_conform(lua_State *L) {
    const mw_message *message = mw_check_message(L, 1);
    mw_push_bytes(L, mw_encode_fields(L, message, false, 2));
    mw_push_typed(L, message->fields, mw_check_bytes(L, -1), false);
    return 1;
}

const luaL_Reg mw_sys_messages[] = {{"conform", sys_conform}, {"charge", sys_charge}, {NULL, NULL}};
