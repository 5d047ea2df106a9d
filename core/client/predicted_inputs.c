#include "client/predicted_inputs.h"

#include <stdlib.h>

static mw_input_pace *find_pace(mw_client *client, const mw_message *message, uint64_t lane) {
    for (size_t i = 0; i < client->paces.count; i++) {
        if (client->paces.items[i].message == message && client->paces.items[i].lane == lane)
            return &client->paces.items[i];
    }
    return MW_PUSH(client->paces, ((mw_input_pace){message, lane})) ? &client->paces.items[client->paces.count - 1]
                                                                    : NULL;
}

/* A game that updates less often than the server ticks gets a turn for each tick of its last update. */
static uint64_t turns_left(const mw_client *client, uint64_t used_tick) {
    return client->elapsed_ticks - (used_tick > client->ticks_before_update ? used_tick : client->ticks_before_update);
}

static bool take_turn(const mw_client *client, mw_input_pace *pace) {
    uint64_t turns = turns_left(client, pace->used_tick);
    if (turns) pace->used_tick = client->elapsed_ticks - turns + 1;
    return turns > 0;
}

uint64_t mw_predicted_inputs_due(const mw_client *client, const mw_message *message) {
    uint64_t used_tick = 0; /* the latest of its lanes' */
    for (size_t i = 0; i < client->paces.count; i++) {
        const mw_input_pace *pace = &client->paces.items[i];
        if (pace->message == message && pace->used_tick > used_tick) used_tick = pace->used_tick;
    }
    return turns_left(client, used_tick);
}

static void drop_held(mw_input_pace *pace) {
    mw_cell_free(&pace->held);
    pace->held = (mw_cell){0};
    pace->is_holding = false;
}

static void send_input(mw_client *client, const mw_message *message, mw_bytes fields) {
    const mw_peer *peer = mw_hub_server(&client->script->state->hub);
    if (!peer || peer->gates[MW_TRUSTED] != MW_GATE_OPEN || !mw_predictor_has_room(&client->predictor)) return;
    if (mw_predictor_add(&client->predictor, message, fields)) client->has_new_predicted_input = true;
}

/* Without memory an input is dropped, as it might be by the network. */
void mw_predicted_inputs_post(mw_client *client, const mw_message *message, mw_bytes fields) {
    mw_input_pace *pace = find_pace(client, message, mw_message_lane(message, fields));
    if (!pace) return;
    drop_held(pace);
    if (take_turn(client, pace)) send_input(client, message, fields);
    else pace->is_holding = mw_cell_init(&pace->held, fields);
}

/* A lane that has had no turn in this update is as good as new. */
static void forget_idle_paces(mw_client *client) {
    size_t kept = 0;
    for (size_t i = 0; i < client->paces.count; i++) {
        mw_input_pace pace = client->paces.items[i];
        if (pace.is_holding || pace.used_tick > client->ticks_before_update) client->paces.items[kept++] = pace;
    }
    client->paces.count = kept;
}

void mw_predicted_inputs_release(mw_client *client) {
    forget_idle_paces(client);
    for (size_t i = 0; i < client->paces.count; i++) {
        mw_input_pace *pace = &client->paces.items[i];
        if (!pace->is_holding || !take_turn(client, pace)) continue;
        send_input(client, pace->message, mw_cell_bytes(&pace->held));
        drop_held(pace);
    }
    mw_script_settle(client->script);
}

uint64_t mw_predicted_inputs_write(const mw_client *client, uint64_t after, mw_buf *out) {
    mw_write_uint(out, 0);
    mw_write_uint(out, after + 1);
    size_t empty = out->size;
    uint64_t request = 0; /* the last unanswered one so far, which the next input must wait for */
    for (size_t i = 0; i < client->predictor.predictions.count; i++) {
        const mw_prediction *input = &client->predictor.predictions.items[i];
        if (!input->number) request = input->request_number;
        if (input->number <= after) continue;
        mw_bytes stamp = mw_cell_bytes(&input->stamp), fields = mw_cell_bytes(&input->fields);
        if (out->size > empty && out->size + stamp.size + fields.size > MW_MAX_UNRELIABLE_FIELDS_BYTES) break;
        if (request) {
            mw_write_uint(out, 0);
            mw_write_uint(out, request);
            request = 0;
        }
        mw_write_uint(out, input->message->id);
        mw_write_blob(out, stamp);
        mw_write_blob(out, fields);
        after = input->number;
    }
    return after;
}

void mw_predicted_inputs_free(mw_client *client) {
    for (size_t i = 0; i < client->paces.count; i++) drop_held(&client->paces.items[i]);
    free(client->paces.items);
}
