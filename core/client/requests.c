#include "client/requests.h"

#include "script/messages.h"
#include "script/typed.h"

static mw_client *client_of(const mw_script *script) {
    return (mw_client *)script->sides[MW_CLIENT];
}

static void queue_request(mw_hub *hub, mw_peer *peer, const mw_message *message, mw_bytes fields) {
    mw_peer_queue_message(peer, message, fields);
    mw_hub_send_if_full(hub, peer);
}

bool mw_release_request(void *side, mw_peer *peer, uint32_t id, mw_bytes fields) {
    mw_state *state = ((mw_client *)side)->script->state;
    queue_request(&state->hub, peer, mw_catalog_message(&state->catalog, id), fields);
    return true;
}

/* The effect's subject is the token. Requests are held until the server says that the client is ready, which opens the
 * gate of slot 0. Without a connection, the next step answers them `offline`. */
static void perform_request(void *context, const mw_effect *effect) {
    const mw_script *script = context;
    mw_peer *peer = mw_hub_server(&script->state->hub);
    mw_bytes fields = mw_cell_bytes(&effect->data);
    bool recorded =
        MW_PUSH(client_of(script)->pending, ((mw_pending){effect->message, effect->source, effect->subject}));
    if (!peer) return;
    if (!recorded) mw_peer_close(peer, "memory", mw_bytes_of(""));
    else if (peer->gates[MW_TRUSTED] == MW_GATE_OPEN) queue_request(&script->state->hub, peer, effect->message, fields);
    else mw_peer_hold_message(peer, effect->message, fields);
}

static void decrement_unanswered(void *script, const mw_effect *effect) {
    (void)effect;
    client_of(script)->unanswered--;
}

static void perform_input(void *context, const mw_effect *effect) {
    mw_script *script = context;
    mw_peer *peer = mw_hub_server(&script->state->hub);
    decrement_unanswered(script, effect);
    if (peer && !mw_inputs_put(&peer->inputs, peer->inputs.serial + 1, effect->message, mw_cell_bytes(&effect->data)))
        mw_report_refusal(script, peer, effect->message, mw_bytes_of("rate"));
}

/* (message, fields, token, down) */
static int sys_request(lua_State *L) {
    static const mw_effect_kind request = {perform_request, decrement_unanswered},
                                input = {perform_input, decrement_unanswered};
    mw_script *script = mw_script_of(L);
    mw_message *message = mw_check_message(L, 1);
    const mw_peer *peer = mw_hub_server(&script->state->hub);
    size_t backlog = peer && peer->conn ? peer->conn->unacknowledged[MW_CHANNEL_ORDERED] : 0;
    if (client_of(script)->unanswered >= MW_MAX_UNANSWERED || backlog > MW_MAX_QUEUED_BYTES) {
        mw_raise(L, "too many requests are waiting for the server's answer");
    }
    mw_effect effect = {
        .kind = message->kind == MW_INPUT ? &input : &request, .message = message, .subject = luaL_checkinteger(L, 3)};
    uint8_t down = (uint8_t)lua_toboolean(L, 4);
    mw_encode_fields(L, message, false, 2);
    if (message->kind == MW_HOLD) mw_write_byte(&script->scratch, down);
    if (script->scratch.failed) mw_raise_no_memory(L);
    mw_add_effect(L, effect, mw_buf_bytes(&script->scratch));
    client_of(script)->unanswered++;
    return 0;
}

const luaL_Reg mw_sys_requests[] = {{"request", sys_request}, {NULL, NULL}};

typedef struct {
    mw_pending asked;
    mw_bytes fields, reason, text; /* `reason.data` is NULL for a reply */
} answer;

static void run_answer(lua_State *L, void *context) {
    const answer *work = context;
    const mw_message *message = work->asked.message;
    mw_vm_push_entry(L, "answer");
    lua_pushinteger(L, work->asked.token);
    lua_pushstring(L, message->name);
    if (work->reason.data) {
        lua_pushnil(L);
        mw_push_bytes(L, work->reason);
        mw_push_bytes(L, work->text);
    } else if (message->reply) {
        mw_push_typed(L, message->reply, work->fields, false);
    } else {
        lua_pushboolean(L, true);
    }
    lua_call(L, lua_gettop(L) - 1, 0);
}

/* If the mod was reloaded meanwhile, the task that was waiting is gone, but the new generation still hears of a denial.
 */
static bool deliver(mw_client *client, answer work) {
    if (client->answered == client->pending.count) return false;
    work.asked = client->pending.items[client->answered];
    if (!work.reason.data && !mw_type_fits(work.asked.message->reply, work.fields)) return false;
    client->unanswered--;
    if (++client->answered * 2 >= client->pending.count) {
        MW_SHIFT(client->pending, client->answered);
        client->answered = 0;
    }
    if (!mw_script_find(client->script, work.asked.sender)) work.asked.token = 0;
    mw_instance *mod = client->script->instances[work.asked.sender.slot];
    if (mod) mw_script_run(mod, run_answer, &work, NULL);
    return true;
}

bool mw_deliver_reply(mw_client *client, mw_bytes fields) {
    return deliver(client, (answer){.fields = fields});
}

bool mw_deliver_denial(mw_client *client, mw_bytes reason, mw_bytes text) {
    return deliver(client, (answer){.reason = reason, .text = text});
}
