#include "client/client.h"

#include <stdlib.h>

#include "client/predicted_inputs.h"
#include "client/receive.h"
#include "client/requests.h"
#include "client/sys_drawing.h"
#include "client/voice.h"
#include "script/session.h"

static bool is_ack_due(const mw_client *client) {
    return client->ack_urgent || client->unacknowledged >= MW_ACK_EVERY_PACKETS ||
           (client->unacknowledged && client->quiet_ticks > MW_ACK_QUIET_TICKS);
}

/* Every unreliable packet starts with the acknowledgements. */
static mw_buf *start_packet(mw_client *client, const mw_peer *peer) {
    mw_buf_clear(&client->scratch);
    client->ack.batches = peer->seal.received[MW_CHANNEL_ORDERED];
    mw_ack_write(&client->scratch, client->ack);
    client->ack_urgent = false;
    client->unacknowledged = 0;
    return &client->scratch;
}

static void send_packet(const mw_client *client, mw_peer *peer, const mw_buf *packet) {
    if (!packet->failed) mw_hub_send(&client->script->state->hub, peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(packet));
}

/* Inputs of both kinds go at once, and again at each tick until they are acknowledged. */
static void send_predicted_inputs(mw_client *client, mw_peer *peer, bool ticked) {
    if (!ticked && !client->has_new_predicted_input) return;
    client->has_new_predicted_input = false;
    uint64_t sent = client->predictor.progress.received;
    for (int i = 0; i < MW_MAX_INPUT_PACKETS && sent < client->predictor.last_input; i++) {
        mw_buf *packet = start_packet(client, peer);
        sent = mw_predicted_inputs_write(client, sent, packet);
        send_packet(client, peer, packet);
    }
}

static void send_inputs_or_ack(mw_client *client, mw_peer *peer, bool ticked) {
    mw_inputs *inputs = &client->inputs;
    size_t count = peer->gates[MW_TRUSTED] == MW_GATE_OPEN ? inputs->waiting.count : 0;
    if (!(count && (inputs->news || ticked)) && !(ticked && is_ack_due(client))) return;
    mw_buf *out = start_packet(client, peer);
    for (size_t i = 0; i < count; i++) {
        const mw_waiting_input *input = &inputs->waiting.items[i];
        if (i > 0 && out->size + mw_cell_bytes(&input->fields).size > MW_MAX_UNRELIABLE_FIELDS_BYTES) break;
        mw_write_uint(out, input->serial);
        mw_write_uint(out, input->message->id);
        mw_write_blob(out, mw_cell_bytes(&input->fields));
    }
    send_packet(client, peer, out);
    inputs->news = false;
}

/* The requests that these answers cause are left for the next step, so a script that asks in a loop cannot hang. */
static void answer_offline(mw_client *client) {
    while (mw_deliver_denial(client, mw_bytes_of("offline"), mw_bytes_of(""))) {}
    mw_script_settle(client->script);
}

static void answer_interrupted(mw_client *client) {
    for (; client->interrupted; client->interrupted--)
        mw_deliver_denial(client, mw_bytes_of("interrupted"), mw_bytes_of(""));
    mw_script_settle(client->script);
}

static void run_ticks(mw_client *client, uint32_t ticks) {
    const mw_time *time = &client->script->state->time;
    client->ticks_before_update = client->elapsed_ticks;
    while (ticks--) {
        client->elapsed_ticks++;
        if (time->game_s >= time->idle_until_s)
            mw_script_dispatch(client->script, "tick", (int64_t)++client->ticks, MW_NO_BYTES, MW_NO_BYTES);
    }
    if (client->predictor.last_serial) mw_predictor_refresh(&client->predictor);
    mw_predicted_inputs_release(client);
}

/* Unlike a server, a client sends in every update, and not only when it ticks. */
static void step(mw_side *side, uint32_t ticks) {
    mw_client *client = (mw_client *)side;
    mw_script *script = client->script;
    mw_state *state = script->state;
    mw_client_follow_clock(client);
    if (ticks) run_ticks(client, ticks);
    mw_client_voice_step(client);
    if (script->runtime.exhausted) mw_save_before_sending(script);
    if (client->interrupted) answer_interrupted(client);
    mw_peer *peer = mw_hub_server(&state->hub);
    if (!peer && !client->is_following) answer_offline(client);
    if (!peer) return;
    mw_send_requests(client);
    state->hub.rings = client->sent > client->answered;
    client->quiet_ticks += ticks > 0;
    mw_hub_send_outbox(&state->hub, peer);
    send_predicted_inputs(client, peer, ticks > 0);
    send_inputs_or_ack(client, peer, ticks > 0);
}

/* The next connection, if there is one, numbers its packets afresh. */
static void forget(mw_side *side, mw_peer *peer) {
    (void)peer;
    mw_client *client = (mw_client *)side;
    client->ack = (mw_ack){0};
    client->unacknowledged = 0;
    client->ack_urgent = false;
    mw_predictor_forget_inputs(&client->predictor);
    mw_detach_requests_from_inputs(client);
}

static void destroy(mw_side *side) {
    mw_client *client = (mw_client *)side;
    mw_free_requests(client);
    mw_inputs_free(&client->inputs);
    mw_predicted_inputs_free(client);
    mw_predictor_free(&client->predictor);
    free(client->smoothing.teleported.items);
    mw_buf_free(&client->scratch);
    mw_buf_free(&client->events);
    mw_capture_free(&client->capture);
    mw_mixer_free(&client->mixer);
    free(client);
}

mw_side *mw_client_create(mw_script *script) {
    static const mw_library libraries[] = {{"moonwire.sys.rpc", mw_sys_requests},
                                           {"moonwire.sys.rpc", mw_sys_following, .trusted_only = true},
                                           {"moonwire.sys.sync", mw_sys_drawing},
                                           {"moonwire.sys.playback", mw_sys_playback, .trusted_only = true},
                                           {NULL}};
    mw_client *client = malloc(sizeof *client);
    if (!client) return NULL;
    *client = (mw_client){{libraries, mw_client_receive, step, NULL, forget, destroy}, script};
    client->smoothing.state = script->state;
    client->predictor = (mw_predictor){script, &client->smoothing};
    mw_client_voice_init(client);
    return &client->side;
}
