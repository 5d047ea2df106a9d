#include "api/core.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "api/sides.h"
#include "script/boot.h"
#include "script/calls.h"
#include "script/session.h"

/* Waking for each datagram costs several times as much as draining the socket a few times a tick.
 * So unless a link expects something, a server sleeps until its tick; server/early_answers.h has the exception. */
#define POLL_NS (8 * MW_NS_PER_MS)
#define DISK_POLL_NS MW_NS_PER_MS /* the first look at the writer, when answers are waiting for it */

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
    if (reader.failed && errno == ENOMEM) mw_peer_close_for_memory(peer);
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

mw_core *mw_core_create(mw_embedder embedder) {
    mw_core *core = sodium_init() < 0 ? NULL : calloc(1, sizeof *core);
    if (!core) return NULL;
    mw_world_init(&core->state.world);
    core->state.hub.events = (mw_hub_events){
        .context = &core->script,
        .challenged = on_challenged,
        .opened = on_opened,
        .received = on_received,
        .dropped = on_dropped,
        .moved = on_moved,
        .closed = on_closed,
        .parting = on_parting,
        .news = on_news,
    };
    core->script.state = &core->state;
    core->script.embedder = embedder;
    if (mw_create_sides(&core->script) && mw_script_open(&core->script)) return core;
    mw_core_destroy(core);
    return NULL;
}

void mw_core_destroy(mw_core *core) {
    if (!core) return;
    mw_state *state = &core->state;
    mw_script_close(&core->script);
    for (int kind = 0; kind < MW_SIDE_COUNT; kind++) {
        mw_side *side = core->script.sides[kind];
        if (side) side->destroy(side);
    }
    mw_db_close(&state->db);
    mw_snapshots_free(&state->snapshots);
    mw_world_free(&state->world);
    mw_roster_free(&state->roster);
    mw_hub_free(&state->hub);
    mw_catalog_free(&state->catalog);
    free(core);
}

/* Whether the node has a connection of its own making, as a client or a standby does. What comes by it is urgent. */
static bool has_dialled(const mw_hub *hub) {
    for (size_t i = 0; i < hub->links.count && hub->is_server; i++) {
        if (hub->links.items[i]->is_dialled) return true;
    }
    return !hub->is_server && hub->peers.count;
}

uint64_t mw_core_update(mw_core *core, uint64_t now_ns) {
    if (!core->state.time.tick_hz) return MW_IDLE_NS;
    mw_state *state = &core->state;
    mw_side *side = mw_script_side(&core->script);
    if (!core->updated) core->first_update_ns = now_ns;
    core->updated = true;
    state->time.real_s = (double)(now_ns - core->first_update_ns) / MW_NS_PER_S;

    uint64_t started_ns = mw_monotonic_ns();
    mw_hub_poll(&state->hub, now_ns);
    uint64_t skipped;
    uint32_t ticks = mw_ticker_due(&core->ticker, state->time.tick_hz, now_ns, &skipped);
    state->ticks += ticks;
    if (ticks) state->late_ticks += ticks + skipped - 1;
    if (skipped) mw_script_dispatch(&core->script, "skipped", (int64_t)skipped, MW_NO_BYTES, MW_NO_BYTES);
    side->step(side, ticks);
    if (state->time.tick_stretch > 0) mw_ticker_postpone(&core->ticker, ticks * state->time.tick_stretch);
    bool expecting = mw_hub_flush(&state->hub, ticks > 0 || !state->hub.is_server);
    state->timing.busy_ns += mw_monotonic_ns() - started_ns;
    if (ticks) mw_timing_end_tick(&state->timing, state->time.tick_hz);

    core->disk_poll_ns = ticks ? DISK_POLL_NS : core->disk_poll_ns < POLL_NS ? 2 * core->disk_poll_ns : POLL_NS;
    uint64_t wait_ns = mw_ticker_deadline_ns(&core->ticker) - now_ns;
    uint64_t most_ns = expecting || has_dialled(&state->hub) ? POLL_NS : MW_IDLE_NS;
    if (state->hub.is_withholding) most_ns = core->disk_poll_ns;
    most_ns = mw_sooner(most_ns, mw_sooner(state->voice_poll_ns, state->hub.wake_ns));
    return wait_ns < most_ns ? wait_ns : most_ns;
}
