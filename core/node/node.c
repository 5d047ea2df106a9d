/* What both roles share. */
#include "node/node.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>

#include "link/memory.h"

/* Waking for each datagram costs several times as much as draining the socket a few times a tick.
 * A server answers at its tick, so unless a link expects something it sleeps until then. */
#define POLL_NS (8 * MW_NS_PER_MS)
#define IDLE_NS (50 * MW_NS_PER_MS)

void mw_node_notify(mw_node *node, const char *entry, int64_t number, mw_bytes first, mw_bytes second) {
    mw_script_notify(node->script, entry, number, first, second);
    mw_script_settle(node->script);
}

const mw_message *mw_node_read_message(const mw_node *node, mw_reader *reader) {
    const mw_message *message = mw_catalog_message(&node->state.catalog, mw_read_uint(reader, MW_MAX_MESSAGES));
    if (!message) mw_reader_fail(reader);
    return message;
}

static void read_goodbye(mw_peer *peer, mw_reader *reader) {
    mw_bytes reason = mw_read_blob(reader, MW_MAX_REASON_BYTES), text = mw_read_blob(reader, MW_MAX_TEXT_BYTES);
    char word[MW_MAX_REASON_BYTES + 1] = "";
    memcpy(word, reason.data, reason.size);
    if (!reader->failed) mw_peer_close(peer, word, text);
}

bool mw_node_read_common(mw_node *node, mw_peer *peer, mw_frame frame, mw_reader *reader) {
    const mw_hub *hub = &node->state.hub;
    if (frame == MW_FRAME_BYE && hub->is_server) mw_peer_close(peer, "quit", mw_bytes_of("")); /* whatever it claims */
    if (frame == MW_FRAME_BYE) read_goodbye(peer, reader);
    if (frame != MW_FRAME_CONTROL) return frame == MW_FRAME_BYE;

    mw_bytes body = mw_read_blob(reader, SIZE_MAX);
    if (hub->is_server && !mw_hub_allows(hub, &peer->control_bucket, 1, MW_MAX_CONTROL_PER_S, MW_MAX_CONTROL_PER_S)) {
        mw_peer_close(peer, "flood", mw_bytes_of(""));
    } else if (!reader->failed) {
        mw_node_notify(node, "control", peer->id, body, MW_NO_BYTES);
    }
    return true;
}

/* Closes a peer whose handshake the trusted VM could not go on with, since it would otherwise wait for ever. */
static void continue_handshake(mw_node *node, const char *entry, mw_peer *peer, mw_bytes payload) {
    mw_error_code failure = mw_script_notify(node->script, entry, peer->id, payload, MW_NO_BYTES);
    if (failure) mw_peer_close(peer, failure == MW_ERROR_MEMORY ? "memory" : "handshake", mw_bytes_of(""));
    mw_script_settle(node->script);
}

static void on_opened(void *context, mw_peer *peer, mw_bytes greeting) {
    continue_handshake(context, "opened", peer, greeting);
}

static void on_challenged(void *context, mw_peer *peer, mw_bytes payload) {
    continue_handshake(context, "challenged", peer, payload);
}

static void on_dropped(void *context, mw_peer *peer, const char *reason) {
    mw_node_notify(context, "refused", peer->id, mw_bytes_of("a packet"), mw_bytes_of(reason));
}

static void on_received(void *context, mw_peer *peer, mw_channel channel, mw_bytes batch) {
    mw_node *node = context;
    mw_reader reader = mw_reader_of(batch);
    if (node->state.tapped) mw_node_notify(node, "tapped", channel, batch, MW_NO_BYTES);
    errno = 0;
    (node->state.hub.is_server ? mw_server_read : mw_client_read)(node, peer, channel, &reader);
    if (reader.failed && errno == ENOMEM) mw_peer_close(peer, "memory", mw_bytes_of(""));
    if (reader.failed) mw_peer_reject(peer, "a packet that makes no sense");
}

void mw_node_commit(mw_node *node) {
    mw_state *state = &node->state;
    if (state->exhausted && state->hub.is_server) mw_db_fail_for_memory(&state->db);
    mw_script_notify(node->script, "commit", 0, MW_NO_BYTES, MW_NO_BYTES);
    for (size_t i = 0; state->exhausted && i < state->hub.peers.count; i++) {
        mw_peer_close(state->hub.peers.items[i], "memory", mw_bytes_of(""));
        mw_peer_retract(state->hub.peers.items[i]);
    }
}

static void on_closed(void *context, mw_peer *peer) {
    mw_node_notify(context, "closed", peer->id, mw_bytes_of(peer->reason), mw_buf_bytes(&peer->farewell));
    mw_sync_detach(&((mw_node *)context)->state.sync, peer);
}

static void on_parting(void *context) {
    mw_node_commit(context);
}

static void on_news(void *context, const char *word) {
    mw_node_notify(context, "news", 0, mw_bytes_of(word), MW_NO_BYTES);
}

static uint64_t on_view(void *context, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out) {
    return mw_script_view(((mw_node *)context)->script, entity, field, player, out);
}

static void on_caught_up(void *context, mw_peer *peer) {
    mw_script_notify(((mw_node *)context)->script, "caught_up", peer->id, MW_NO_BYTES, MW_NO_BYTES);
}

bool mw_node_open(mw_node *node) {
    if (sodium_init() < 0) return false;
    mw_state *state = &node->state;
    mw_world_init(&state->world);
    state->hub.events = (mw_hub_events){
        .context = node,
        .challenged = on_challenged,
        .opened = on_opened,
        .received = on_received,
        .dropped = on_dropped,
        .closed = on_closed,
        .parting = on_parting,
        .news = on_news,
    };
    state->sync = (mw_sync){.world = &state->world, .hub = &state->hub, .hooks = {on_view, on_caught_up, node}};
    node->script = mw_script_create(state);
    return node->script != NULL;
}

void mw_node_close(mw_node *node) {
    mw_state *state = &node->state;
    mw_script_destroy(node->script);
    if (state->sync.hub) mw_sync_free(&state->sync);
    mw_db_close(&state->db);
    mw_world_free(&state->world);
    mw_roster_free(&state->roster);
    mw_hub_free(&state->hub);
    mw_catalog_free(&state->catalog);
    mw_buf_free(&node->scratch);
    mw_buf_free(&node->events);
}

mw_result mw_node_call(mw_node *node, const char *entry, mw_bytes arguments, mw_buf *out) {
    mw_reader reader = mw_reader_of(arguments);
    while (reader.left) mw_value_check(&reader, NULL);
    if (reader.failed) return MW_MALFORMED;

    uint64_t started_ns = mw_monotonic_ns();
    mw_result result = mw_script_call(node->script, entry, arguments, out);
    if (!node->in_game_function) {
        mw_script_settle(node->script);
        node->state.timing.busy_ns += mw_monotonic_ns() - started_ns;
    }
    return result;
}

bool mw_node_pair(mw_node *server, mw_node *client, uint64_t latency_ns) {
    mw_link *ends[2];
    if (!mw_memory_link_pair(ends, latency_ns, MW_PROTOCOL_CODE)) return false;
    bool first = mw_hub_add_link(&server->state.hub, ends[0], NULL);
    return mw_hub_add_link(&client->state.hub, ends[1], NULL) && first;
}

void mw_use_watchdog(mw_node *node) {
    if (node) mw_script_use_watchdog(node->script);
}

void mw_interrupt(mw_node *node) {
    if (node) mw_script_interrupt(node->script);
}

uint64_t mw_update(mw_node *node, uint64_t now_ns) {
    if (!node || !node->state.tick_hz || node->in_game_function) return IDLE_NS;
    mw_state *state = &node->state;
    if (!node->updated) node->first_update_ns = now_ns;
    node->updated = true;
    state->real_s = (double)(now_ns - node->first_update_ns) / MW_NS_PER_S;

    uint64_t started_ns = mw_monotonic_ns();
    mw_hub_poll(&state->hub, now_ns);
    uint64_t skipped;
    uint32_t ticks = mw_ticker_due(&node->ticker, state->tick_hz, now_ns, &skipped);
    if (ticks) state->late_ticks += ticks + skipped - 1;
    if (skipped) mw_node_notify(node, "skipped", (int64_t)skipped, MW_NO_BYTES, MW_NO_BYTES);
    (state->hub.is_server ? mw_server_step : mw_client_step)(node, ticks);
    bool expecting = mw_hub_flush(&state->hub, ticks > 0 || !state->hub.is_server);
    state->timing.busy_ns += mw_monotonic_ns() - started_ns;
    if (ticks) mw_timing_end_tick(&state->timing, state->tick_hz);

    uint64_t wait_ns = mw_ticker_deadline_ns(&node->ticker) - now_ns;
    uint64_t most_ns = expecting || (!state->hub.is_server && state->hub.peers.count) ? POLL_NS : IDLE_NS;
    return wait_ns < most_ns ? wait_ns : most_ns;
}
