#include "client/requests.h"

#include <stdlib.h>
#include <string.h>

#include "client/predicted_inputs.h"
#include "script/messages.h"
#include "script/typed.h"

enum { MAX_REPEATED_RELEASES = 64 };

static void free_pending(mw_pending *request) {
    mw_cell_free(&request->fields);
    mw_cell_free(&request->stamp);
}

void mw_free_requests(mw_client *client) {
    for (size_t i = client->answered; i < client->pending.count; i++) free_pending(&client->pending.items[i]);
    for (size_t i = 0; i < client->releases.count; i++) free_pending(&client->releases.items[i]);
    free(client->releases.items);
    free(client->pending.items);
}

void mw_send_requests(mw_client *client) {
    mw_hub *hub = &client->script->state->hub;
    mw_peer *peer = mw_hub_server(hub);
    if (!peer || peer->state != MW_PEER_OPEN || peer->gates[MW_TRUSTED] != MW_GATE_OPEN) return;
    for (; client->sent < client->pending.count; client->sent++) {
        const mw_pending *request = &client->pending.items[client->sent];
        mw_bytes fields = mw_cell_bytes(&request->fields), stamp = mw_cell_bytes(&request->stamp);
        if (stamp.size) mw_peer_queue_stamped(peer, request->after, stamp, request->message, fields);
        else mw_peer_queue_message(peer, request->message, fields);
        mw_predictor_number_request(&client->predictor, request->prediction, ++peer->requests);
        mw_hub_send_if_full(hub, peer);
    }
}

/* Predicts the request if it can, and gives it a stamp if the server may need one: to run it as it was predicted, to
 * rewind for it, or to keep it behind predicted inputs. False means out of memory. */
static bool predict_and_stamp(mw_client *client, mw_pending *request) {
    mw_predictor *predictor = &client->predictor;
    request->after = predictor->last_input;
    if (request->message->predicted && mw_predictor_has_room(predictor)) {
        const mw_prediction *prediction =
            mw_predictor_add(predictor, request->message, mw_cell_bytes(&request->fields));
        request->prediction = prediction ? prediction->serial : 0;
        return prediction && mw_cell_init(&request->stamp, mw_cell_bytes(&prediction->stamp));
    }
    if (request->after == predictor->progress.ran && !mw_smoothing_is_used(&client->smoothing)) return true;
    mw_buf *stamp = &client->scratch;
    mw_buf_clear(stamp);
    mw_stamp_write(stamp, mw_smoothing_stamp(&client->smoothing));
    return !stamp->failed && mw_cell_init(&request->stamp, mw_buf_bytes(stamp));
}

/* The effect's subject is the token. Requests wait until the server says that the client is ready, which opens the gate
 * of slot 0. Without a connection, the next step answers them `offline`. */
static void perform_request(void *context, const mw_effect *effect) {
    const mw_script *script = context;
    mw_client *client = mw_client_of(script);
    mw_pending request = {effect->message, effect->source, effect->subject};
    if (mw_cell_init(&request.fields, mw_cell_bytes(&effect->data)) && predict_and_stamp(client, &request) &&
        MW_PUSH(client->pending, request)) {
        client->pending_bytes += mw_cell_bytes(&request.fields).size;
        mw_send_requests(client);
        return;
    }
    mw_predictor_drop_request(&client->predictor, request.prediction);
    free_pending(&request);
    mw_peer *peer = mw_hub_server(&script->state->hub);
    if (peer) mw_peer_close_for_memory(peer);
}

static void decrement_unanswered(void *script, const mw_effect *effect) {
    (void)effect;
    mw_client_of(script)->unanswered--;
}

static void perform_input(void *context, const mw_effect *effect) {
    mw_script *script = context;
    mw_peer *peer = mw_hub_server(&script->state->hub);
    decrement_unanswered(script, effect);
    mw_inputs *inputs = &mw_client_of(script)->inputs;
    mw_bytes fields = mw_cell_bytes(&effect->data);
    if (effect->message->predicted) mw_predicted_inputs_post(mw_client_of(script), effect->message, fields);
    else if (!mw_inputs_put(inputs, inputs->serial + 1, effect->message, fields) && peer)
        mw_report_refusal(script, peer, effect->message, mw_bytes_of("rate"));
}

/* (message, fields, token, down) */
static int sys_request(lua_State *L) {
    static const mw_effect_kind request = {perform_request, decrement_unanswered},
                                input = {perform_input, decrement_unanswered};
    mw_script *script = mw_script_of(L);
    mw_message *message = mw_check_message(L, 1);
    if (mw_is_predicting(L)) return 0;
    if (mw_client_of(script)->unanswered >= MW_MAX_UNANSWERED ||
        mw_client_of(script)->pending_bytes > MW_MAX_QUEUED_BYTES) {
        mw_raise(L, "too many requests are waiting for the server's answer");
    }
    mw_effect effect = {
        .kind = message->kind == MW_INPUT ? &input : &request, .message = message, .subject = luaL_checkinteger(L, 3)};
    uint8_t down = (uint8_t)lua_toboolean(L, 4);
    mw_encode_fields(L, message, false, 2);
    if (message->kind == MW_HOLD) mw_write_byte(&script->scratch, down);
    if (script->scratch.failed) mw_raise_no_memory(L);
    mw_add_effect(L, effect, mw_buf_bytes(&script->scratch));
    mw_client_of(script)->unanswered++;
    return 0;
}

static int sys_inputs_due(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)mw_predicted_inputs_due(mw_client_of(mw_script_of(L)), mw_check_message(L, 1)));
    return 1;
}

const luaL_Reg mw_sys_requests[] = {{"request", sys_request}, {"inputs_due", sys_inputs_due}, {NULL, NULL}};

static bool is_release(const mw_pending *request) {
    mw_bytes fields = mw_cell_bytes(&request->fields);
    return request->message->kind == MW_HOLD && !fields.data[fields.size - 1];
}

/* Gathers at the front the requests that have left and must not be sent again. A hold's release can be, since running
 * it twice does nothing, while losing it would leave the hold pressed. */
static void mark_interrupted(mw_client *client) {
    mw_pending *first = client->pending.items + client->answered;
    for (size_t i = client->interrupted; client->answered + i < client->sent; i++) {
        if (is_release(&first[i])) continue;
        mw_pending request = first[i];
        memmove(first + client->interrupted + 1, first + client->interrupted,
                (i - client->interrupted) * sizeof *first);
        first[client->interrupted++] = request;
    }
}

static bool is_same_hold(const mw_pending *a, const mw_pending *b) {
    return a->message == b->message && mw_message_subject(a->message, mw_cell_bytes(&a->fields)) ==
                                           mw_message_subject(b->message, mw_cell_bytes(&b->fields));
}

/* Takes a press or a release that the server has accepted, with its fields. A release is kept until the next press. */
static void remember_hold(mw_client *client, mw_pending hold) {
    size_t kept = 0;
    for (size_t i = 0; i < client->releases.count; i++) {
        if (is_same_hold(&client->releases.items[i], &hold)) free_pending(&client->releases.items[i]);
        else client->releases.items[kept++] = client->releases.items[i];
    }
    client->releases.count = kept;
    if (!is_release(&hold) || !MW_PUSH(client->releases, hold)) free_pending(&hold);
    if (client->releases.count <= MAX_REPEATED_RELEASES) return;
    free_pending(&client->releases.items[0]);
    MW_SHIFT(client->releases, 1);
}

/* A release is answered without waiting for the standby, so after a crash the next host may still have that hold
 * pressed. The releases that were kept are therefore queued again, ahead of the requests that have yet to leave. */
static void repeat_releases(mw_client *client) {
    size_t at = client->answered + client->interrupted;
    for (size_t i = 0; i < client->releases.count; i++) {
        mw_pending release = client->releases.items[i];
        release.is_repeat = true;
        release.after = 0;
        if (!MW_PUSH(client->pending, release)) {
            free_pending(&release);
            continue;
        }
        mw_pending *place = client->pending.items + at;
        memmove(place + 1, place, (client->pending.count - ++at) * sizeof *place);
        *place = release;
        client->unanswered++;
        client->pending_bytes += mw_cell_bytes(&release.fields).size;
    }
    client->releases.count = 0;
}

/* (is_following, may_have_run) */
static int sys_follow(lua_State *L) {
    mw_client *client = mw_client_of(mw_script_of(L));
    client->is_following = client->has_old_roster = lua_toboolean(L, 1);
    if (!client->is_following) return 0;
    if (lua_toboolean(L, 2)) {
        if (client->pending.count) mark_interrupted(client);
        repeat_releases(client);
    }
    client->sent = client->answered + client->interrupted;
    return 0;
}

const luaL_Reg mw_sys_following[] = {{"follow", sys_follow}, {NULL, NULL}};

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
    client->pending_bytes -= mw_cell_bytes(&work.asked.fields).size;
    if (work.asked.message->kind == MW_HOLD && !work.reason.data) remember_hold(client, work.asked);
    else free_pending(&work.asked);
    if (client->sent == client->answered) client->sent++;
    if (++client->answered * 2 >= client->pending.count) {
        MW_SHIFT(client->pending, client->answered);
        client->sent -= client->answered;
        client->answered = 0;
    }
    if (work.asked.prediction) {
        mw_predictor_drop_request(&client->predictor, work.asked.prediction);
        mw_predictor_refresh(&client->predictor);
    }
    if (!mw_script_find(client->script, work.asked.sender)) work.asked.token = 0;
    mw_instance *mod = client->script->instances[work.asked.sender.slot];
    if (mod && !work.asked.is_repeat) mw_script_run(mod, run_answer, &work, NULL);
    return true;
}

void mw_expect_answers(mw_client *client, size_t count) {
    for (size_t i = client->answered; i < client->pending.count && i - client->answered < count; i++)
        mw_predictor_drop_request(&client->predictor, client->pending.items[i].prediction);
}

void mw_detach_requests_from_inputs(mw_client *client) {
    for (size_t i = client->answered; i < client->pending.count; i++) client->pending.items[i].after = 0;
}

bool mw_deliver_reply(mw_client *client, mw_bytes fields) {
    return deliver(client, (answer){.fields = fields});
}

bool mw_deliver_denial(mw_client *client, mw_bytes reason, mw_bytes text) {
    return deliver(client, (answer){.reason = reason, .text = text});
}
