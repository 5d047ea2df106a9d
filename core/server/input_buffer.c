#include "server/input_buffer.h"

#include <stdlib.h>

#include "server/prefetch.h"

#define CATCH_UP_ABOVE_MS 100 /* a shorter backlog is left to absorb jitter */

bool mw_input_buffer_open(mw_server *server, mw_peer *peer) {
    if (peer->input_buffer) return true;
    mw_input_buffer *buffer = peer->input_buffer = calloc(1, sizeof *buffer);
    if (!buffer) {
        mw_peer_close_for_memory(peer);
        return false;
    }
    mw_input_buffer_grant_ids(buffer, &server->script->state->world);
    peer->replica->steering = &buffer->steering;
    return true;
}

static void free_buffered(mw_buffered *buffered) {
    mw_cell_free(&buffered->fields);
    mw_cell_free(&buffered->stamp);
}

static void free_list(mw_buffered_list *list) {
    for (size_t i = 0; i < list->count; i++) free_buffered(&list->items[i]);
    free(list->items);
}

void mw_input_buffer_free(mw_peer *peer) {
    mw_input_buffer *buffer = peer->input_buffer;
    if (!buffer) return;
    if (peer->replica) peer->replica->steering = NULL;
    free_list(&buffer->inputs);
    free_list(&buffer->requests);
    free(buffer->steering.families.items);
    free(buffer);
    peer->input_buffer = NULL;
}

static bool append(const mw_server *server, mw_buffered_list *list, mw_arrival arrival, uint64_t after) {
    mw_buffered buffered = {arrival.message, mw_message_lane(arrival.message, arrival.fields),
                            .arrived_s = server->script->state->time.real_s, .after = after};
    if (mw_cell_init(&buffered.fields, arrival.fields) && mw_cell_init(&buffered.stamp, arrival.stamp) &&
        MW_PUSH(*list, buffered))
        return true;
    free_buffered(&buffered);
    return false;
}

static void run_oldest(mw_server *server, mw_peer *peer, mw_buffered_list *list,
                       void (*run)(mw_server *, mw_peer *, mw_arrival)) {
    mw_buffered oldest = list->items[0];
    MW_SHIFT(*list, 1);
    double waited_s = server->script->state->time.real_s - oldest.arrived_s;
    run(server, peer,
        (mw_arrival){oldest.message, mw_cell_bytes(&oldest.fields), mw_cell_bytes(&oldest.stamp), waited_s});
    free_buffered(&oldest);
}

static bool is_playing(const mw_peer *peer) {
    return peer->player && peer->state == MW_PEER_OPEN;
}

static void run_requests_up_to(mw_server *server, mw_peer *peer, uint64_t input) {
    mw_buffered_list *requests = &peer->input_buffer->requests;
    while (requests->count && requests->items[0].after <= input && is_playing(peer))
        run_oldest(server, peer, requests, mw_run_request);
}

/* A request stops waiting for an input that has not even arrived. One that has arrived is sure to run. */
static void run_overdue_requests(mw_server *server, mw_peer *peer) {
    mw_input_buffer *buffer = peer->input_buffer;
    double overdue_s = server->script->state->time.real_s - MW_MAX_REQUEST_WAIT_MS / 1e3;
    while (buffer->requests.count && is_playing(peer)) {
        const mw_buffered *oldest = &buffer->requests.items[0];
        if (oldest->after <= buffer->steering.progress.received || oldest->arrived_s > overdue_s) return;
        run_oldest(server, peer, &buffer->requests, mw_run_request);
        run_requests_up_to(server, peer, buffer->steering.progress.ran);
    }
}

void mw_input_buffer_flush_requests(mw_server *server, mw_peer *peer) {
    run_requests_up_to(server, peer, UINT64_MAX);
}

void mw_input_buffer_add_request(mw_server *server, mw_peer *peer, uint64_t after, mw_arrival request) {
    mw_input_buffer *buffer = peer->input_buffer;
    if (!buffer->requests.count && after <= buffer->steering.progress.ran) mw_run_request(server, peer, request);
    else if (!append(server, &buffer->requests, request, after)) mw_peer_close_for_memory(peer);
    else if (buffer->requests.count > MW_MAX_BUFFERED_INPUTS) mw_input_buffer_flush_requests(server, peer);
}

void mw_input_buffer_add_input(const mw_server *server, mw_peer *peer, uint64_t after, mw_arrival input) {
    if (append(server, &peer->input_buffer->inputs, input, after)) peer->input_buffer->steering.progress.received++;
    else mw_peer_close_for_memory(peer);
}

/* How many inputs the round that starts at this one has. */
static size_t round_size(const mw_buffered_list *inputs, size_t first) {
    for (size_t next = first; next < inputs->count; next++) {
        if (next - first == MW_MAX_ROUND_INPUTS) return MW_MAX_ROUND_INPUTS;
        const mw_buffered *input = &inputs->items[next];
        for (const mw_buffered *earlier = &inputs->items[first]; earlier < input; earlier++) {
            if (earlier->message == input->message && earlier->lane == input->lane) return next - first;
        }
    }
    return inputs->count - first;
}

static uint32_t count_rounds(const mw_buffered_list *inputs) {
    uint32_t rounds = 0;
    for (size_t first = 0; first < inputs->count; first += round_size(inputs, first)) rounds++;
    return rounds;
}

static bool has_input_due(const mw_server *server, const mw_peer *peer) {
    const mw_buffered_list *inputs = &peer->input_buffer->inputs;
    if (!inputs->count || !is_playing(peer)) return false;
    double waited_s = server->script->state->time.real_s - inputs->items[0].arrived_s;
    return inputs->items[0].after <= peer->requests || waited_s >= MW_MAX_REQUEST_WAIT_MS / 1e3;
}

static void run_round(mw_server *server, mw_peer *peer) {
    if (!has_input_due(server, peer)) return;
    mw_input_buffer *buffer = peer->input_buffer;
    buffer->credit--;
    mw_steering_wake(&server->sync, &buffer->steering);
    for (size_t left = round_size(&buffer->inputs, 0); left && has_input_due(server, peer); left--) {
        buffer->mod = buffer->inputs.items[0].message->mod;
        run_oldest(server, peer, &buffer->inputs, mw_run_predicted_input);
        run_requests_up_to(server, peer, ++buffer->steering.progress.ran);
    }
}

static void measure_spare_ticks(mw_input_buffer *buffer, bool is_new_window) {
    uint32_t backlog = count_rounds(&buffer->inputs);
    if (is_new_window) buffer->earlier_least_backlog = buffer->least_backlog;
    if (is_new_window || backlog < buffer->least_backlog) buffer->least_backlog = backlog;
    buffer->steering.progress.spare_ticks =
        buffer->least_backlog < buffer->earlier_least_backlog ? buffer->least_backlog : buffer->earlier_least_backlog;
}

static void tick(mw_server *server, mw_peer *peer, uint32_t hz) {
    mw_input_buffer *buffer = peer->input_buffer;
    if (buffer->credit <= hz * MW_INPUT_CREDIT_MS / 1000) buffer->credit++;
    run_round(server, peer);
    if (buffer->credit && count_rounds(&buffer->inputs) > hz * CATCH_UP_ABOVE_MS / 1000) run_round(server, peer);
    run_overdue_requests(server, peer);
    measure_spare_ticks(buffer, server->ticks % ((hz + 1) / 2) == 0);
    bool is_fetching = buffer->mod != MW_TRUSTED && peer->gates[buffer->mod] == MW_GATE_SWAPPING;
    mw_steering_follow_rules(&server->sync, &buffer->steering, is_fetching);
}

/* The players take turns to go first, so that nobody wins every tie. */
void mw_input_buffers_tick(mw_server *server) {
    const mw_state *state = server->script->state;
    size_t count = state->hub.peers.count;
    for (size_t i = 0; i < count && !server->is_frozen; i++) {
        mw_peer *peer = state->hub.peers.items[(server->ticks + i) % count];
        mw_prefetch_inputs(state, (size_t)(server->ticks % count) + i);
        if (is_playing(peer) && mw_input_buffer_open(server, peer)) tick(server, peer, state->time.tick_hz);
    }
}
