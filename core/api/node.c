#include "api/node.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "api/sides.h"
#include "api/tree.h"
#include "link/memory.h"
#include "script/boot.h"
#include "script/calls.h"
#include "script/session.h"
#include "vm/budget.h"

/* Waking for each datagram costs several times as much as draining the socket a few times a tick.
 * A server answers at its tick, so unless a link expects something it sleeps until then. */
#define POLL_NS (8 * MW_NS_PER_MS)
#define DISK_POLL_NS MW_NS_PER_MS /* the first look at the writer, when answers are waiting for it */
#define IDLE_NS (50 * MW_NS_PER_MS)

/* The hub's events. Their context is the script. */

/* Closes a peer whose handshake the trusted VM could not go on with, since it would otherwise wait for ever. */
static void continue_handshake(mw_script *script, const char *entry, mw_peer *peer, mw_bytes payload) {
    mw_error_code failure = mw_script_notify(script, entry, peer->id, payload, MW_NO_BYTES);
    if (failure) mw_peer_close(peer, failure == MW_ERROR_MEMORY ? "memory" : "handshake", mw_bytes_of(""));
    mw_script_settle(script);
}

static void on_opened(void *context, mw_peer *peer, mw_bytes greeting) {
    continue_handshake(context, "opened", peer, greeting);
}

static void on_challenged(void *context, mw_peer *peer, mw_bytes payload) {
    continue_handshake(context, "challenged", peer, payload);
}

static void on_dropped(void *context, mw_peer *peer, const char *reason) {
    mw_script_dispatch(context, "refused", peer->id, mw_bytes_of("a packet"), mw_bytes_of(reason));
}

static void on_received(void *context, mw_peer *peer, mw_channel channel, mw_bytes batch) {
    mw_script *script = context;
    mw_side *side = mw_script_side(script);
    mw_reader reader = mw_reader_of(batch);
    if (script->state->tapped >> channel & 1) mw_script_dispatch(script, "tapped", channel, batch, MW_NO_BYTES);
    if (channel == MW_CHANNEL_STANDBY) {
        mw_receive_standby_packet(script, peer, batch);
        return;
    }
    errno = 0;
    side->receive(side, peer, channel, &reader);
    if (reader.failed && errno == ENOMEM) mw_peer_close(peer, "memory", mw_bytes_of(""));
    if (reader.failed) mw_peer_reject(peer, "a packet that makes no sense");
}

static void on_closed(void *context, mw_peer *peer) {
    mw_side *side = mw_script_side(context);
    mw_script_dispatch(context, "closed", peer->id, mw_bytes_of(peer->reason), mw_buf_bytes(&peer->farewell));
    if (side->forget) side->forget(side, peer);
}

static void on_moved(void *context, mw_peer *peer) {
    mw_script_dispatch(context, "address_changed", peer->id, MW_NO_BYTES, MW_NO_BYTES);
}

static void on_parting(void *context) {
    mw_save_before_sending(context);
}

static void on_news(void *context, const char *word) {
    mw_script_dispatch(context, "relay_state", 0, mw_bytes_of(word), MW_NO_BYTES);
}

static bool run_game_function(void *context, size_t number, mw_bytes arguments, mw_buf *out) {
    mw_node *node = context;
    mw_game_function found = node->functions.items[number];
    mw_value *list = mw_tree_decode(arguments), *value = NULL;
    node->in_game_function = true;
    mw_result result = list->failure ? list->failure : found.function(found.user, list, &value);
    node->in_game_function = false;
    mw_buf_clear(out);
    bool encoded = mw_tree_encode(value, out) == MW_OK;
    mw_free(list);
    mw_free(value);
    return encoded && result == MW_OK;
}

mw_node *mw_create(void) {
    mw_node *node = sodium_init() < 0 ? NULL : calloc(1, sizeof *node);
    if (!node) return NULL;
    mw_world_init(&node->state.world);
    node->state.hub.events = (mw_hub_events){
        .context = &node->script,
        .challenged = on_challenged,
        .opened = on_opened,
        .received = on_received,
        .dropped = on_dropped,
        .moved = on_moved,
        .closed = on_closed,
        .parting = on_parting,
        .news = on_news,
    };
    node->script.state = &node->state;
    node->script.embedder = (mw_embedder){run_game_function, node};
    if (mw_create_sides(&node->script) && mw_script_open(&node->script)) return node;
    mw_destroy(node);
    return NULL;
}

void mw_destroy(mw_node *node) {
    if (!node) return;
    mw_state *state = &node->state;
    mw_script_close(&node->script);
    for (int kind = 0; kind < MW_SIDE_COUNT; kind++) {
        mw_side *side = node->script.sides[kind];
        if (side) side->destroy(side);
    }
    mw_db_close(&state->db);
    mw_snapshots_free(&state->snapshots);
    mw_world_free(&state->world);
    mw_roster_free(&state->roster);
    mw_hub_free(&state->hub);
    mw_catalog_free(&state->catalog);
    mw_buf_free(&node->error);
    mw_free(node->events);
    free(node->functions.items);
    free(node);
}

/* Whether the node has a connection of its own making, as a client or a standby does. What comes by it is urgent. */
static bool has_dialled(const mw_hub *hub) {
    for (size_t i = 0; i < hub->links.count && hub->is_server; i++) {
        if (hub->links.items[i]->is_dialled) return true;
    }
    return !hub->is_server && hub->peers.count;
}

uint64_t mw_update(mw_node *node, uint64_t now_ns) {
    if (!node || !node->state.time.tick_hz || node->in_game_function) return IDLE_NS;
    mw_state *state = &node->state;
    mw_side *side = mw_script_side(&node->script);
    if (!node->updated) node->first_update_ns = now_ns;
    node->updated = true;
    state->time.real_s = (double)(now_ns - node->first_update_ns) / MW_NS_PER_S;

    uint64_t started_ns = mw_monotonic_ns();
    mw_hub_poll(&state->hub, now_ns);
    uint64_t skipped;
    uint32_t ticks = mw_ticker_due(&node->ticker, state->time.tick_hz, now_ns, &skipped);
    state->ticks += ticks;
    if (ticks) state->late_ticks += ticks + skipped - 1;
    if (skipped) mw_script_dispatch(&node->script, "skipped", (int64_t)skipped, MW_NO_BYTES, MW_NO_BYTES);
    side->step(side, ticks);
    if (state->time.tick_stretch > 0) mw_ticker_postpone(&node->ticker, ticks * state->time.tick_stretch);
    bool expecting = mw_hub_flush(&state->hub, ticks > 0 || !state->hub.is_server);
    state->timing.busy_ns += mw_monotonic_ns() - started_ns;
    if (ticks) mw_timing_end_tick(&state->timing, state->time.tick_hz);

    node->disk_poll_ns = ticks ? DISK_POLL_NS : node->disk_poll_ns < POLL_NS ? 2 * node->disk_poll_ns : POLL_NS;
    uint64_t wait_ns = mw_ticker_deadline_ns(&node->ticker) - now_ns;
    uint64_t most_ns = expecting || has_dialled(&state->hub) ? POLL_NS : IDLE_NS;
    if (state->hub.is_withholding) most_ns = node->disk_poll_ns;
    most_ns = mw_sooner(most_ns, mw_sooner(state->voice_poll_ns, state->hub.wake_ns));
    return wait_ns < most_ns ? wait_ns : most_ns;
}

mw_result mw_node_call(mw_node *node, const char *entry, mw_bytes arguments, mw_buf *out) {
    mw_reader reader = mw_reader_of(arguments);
    while (reader.left) mw_value_check(&reader, NULL);
    if (reader.failed) return MW_MALFORMED;

    uint64_t started_ns = mw_monotonic_ns();
    if (!node->in_game_function) node->state.world.commits.dependency = 0;
    mw_error_code failure = mw_script_call(node->script.instances[MW_TRUSTED], entry, arguments, out);
    mw_result result = out->failed || failure == MW_ERROR_MEMORY ? MW_NO_MEMORY : failure ? MW_FAILED : MW_OK;
    if (!node->in_game_function) {
        mw_script_settle(&node->script);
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
    if (node) node->script.runtime.budget.has_watchdog = true;
}

void mw_interrupt(mw_node *node) {
    if (node) mw_budget_poll(&node->script.runtime.budget);
}
