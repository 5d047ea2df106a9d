#include "peer/hub.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"

#define QUOTE(x) #x
#define PROLOGUE(version) "moonwire/" QUOTE(version)

/* Until the handshake ends, a server sends no more bytes than it has received. So a client pads its first message, and
 * sends more padding for as long as it waits for the answer, which may have to be sent again. */
#define PADDING_EVERY_NS (250 * MW_NS_PER_MS)
static const uint8_t PADDING[480];

static void close_as(mw_peer *peer, const char *reason) {
    mw_peer_close(peer, reason, mw_bytes_of(""));
}

static mw_peer *create_peer(mw_hub *hub) {
    mw_peer *peer = calloc(1, sizeof *peer);
    if (!peer || !MW_RESERVE(hub->peers, hub->peers.count + 1) || !mw_map_put(&hub->by_id, hub->last_id + 1, peer)) {
        free(peer);
        return NULL;
    }
    hub->peers.items[hub->peers.count++] = peer;
    peer->has_closed = &hub->has_closed;
    peer->retracted = hub->is_retracted;
    peer->id = ++hub->last_id;
    return peer;
}

static mw_peer *add_peer(mw_hub *hub, mw_conn *conn, bool is_dialled) {
    mw_peer *peer = create_peer(hub);
    if (!peer) {
        conn->link->ops->close(conn, MW_PROTOCOL_CODE);
        return NULL;
    }
    peer->is_dialled = is_dialled;
    peer->conn = conn;
    conn->user = peer;
    return peer;
}

mw_peer *mw_hub_add_placeholder(mw_hub *hub) {
    mw_peer *peer = create_peer(hub);
    if (!peer) return NULL;
    peer->state = MW_PEER_OPEN;
    peer->sealed = true;
    return peer;
}

void mw_hub_fill_placeholder(mw_peer *placeholder, mw_peer *arrived) {
    placeholder->conn = arrived->conn;
    placeholder->conn->user = placeholder;
    placeholder->seal = arrived->seal;
    placeholder->heard_ns = arrived->heard_ns;
    memcpy(placeholder->key, arrived->key, MW_KEY_BYTES);
    arrived->conn = NULL;
    close_as(arrived, "replaced");
}

bool mw_hub_add_link(mw_hub *hub, mw_link *link, mw_conn *connecting) {
    if (!MW_PUSH(hub->links, link)) {
        link->ops->destroy(link);
        return false;
    }
    link->now_ns = hub->now_ns;
    link->is_dialled = connecting != NULL;
    link->listing = hub->is_server ? &hub->listing : NULL;
    mw_bytes label = mw_bytes_of("moonwire reset");
    if (hub->is_server) crypto_auth_hmacsha256(link->reset_key, label.data, label.size, hub->identity.secret);
    return !connecting || add_peer(hub, connecting, true);
}

static void send_packet(mw_hub *hub, mw_peer *peer, mw_channel channel) {
    hub->bytes_out += hub->packet.size;
    hub->packets_out++;
    if (hub->packet.failed || !peer->conn->link->ops->send(peer->conn, channel, mw_buf_bytes(&hub->packet))) {
        close_as(peer, "memory");
        peer->sealed = false; /* a counter was spent, so nothing later could be opened */
    }
}

static void send_handshake(mw_hub *hub, mw_peer *peer, mw_bytes payload) {
    mw_buf_clear(&hub->packet);
    if (mw_noise_write(peer->noise, payload, &hub->packet)) send_packet(hub, peer, MW_CHANNEL_ORDERED);
    else close_as(peer, "handshake");
}

static void close_for_version(mw_peer *peer, uint32_t code) {
    char version[16] = "";
    if (code >> 16 == MW_PROTOCOL_CODE >> 16) (void)snprintf(version, sizeof version, "%u", code & 0xFFFF);
    mw_peer_close(peer, "protocol", mw_bytes_of(version));
}

static void on_connected(mw_hub *hub, mw_conn *conn, uint32_t code) {
    mw_peer *peer = conn->user ? conn->user : add_peer(hub, conn, !hub->is_server);
    if (!peer || peer->state != MW_PEER_CONNECTING) return;
    peer->state = MW_PEER_HANDSHAKING;
    peer->deadline_ns = hub->now_ns + MW_HANDSHAKE_TIMEOUT_MS * MW_NS_PER_MS;
    if (!peer->is_dialled && code != MW_PROTOCOL_CODE) {
        close_for_version(peer, code);
        return;
    }
    peer->noise = malloc(sizeof *peer->noise);
    if (!peer->noise) {
        close_as(peer, "memory");
        return;
    }
    uint8_t ephemeral[MW_KEY_BYTES];
    randombytes_buf(ephemeral, sizeof ephemeral);
    mw_noise_start(peer->noise, peer->is_dialled, mw_bytes_of(PROLOGUE(MW_PROTOCOL_VERSION)), &hub->identity,
                   ephemeral);
    sodium_memzero(ephemeral, sizeof ephemeral);
    if (!peer->is_dialled) return;
    peer->padded_ns = hub->now_ns;
    send_handshake(hub, peer, (mw_bytes){PADDING, sizeof PADDING});
}

static void open_peer(mw_hub *hub, mw_peer *peer, mw_bytes greeting) {
    mw_noise_finish(peer->noise, &peer->seal, peer->conn->path_key);
    free(peer->noise);
    peer->noise = NULL;
    peer->state = MW_PEER_OPEN;
    peer->sealed = peer->conn->trusted = true;
    peer->heard_ns = hub->now_ns;
    hub->handshakes++;
    hub->events.opened(hub->events.context, peer, greeting);
}

/* The server's message holds the connection's reset pair, and then its challenge. */
static void answer_client(mw_hub *hub, mw_peer *peer) {
    mw_buf payload = {0};
    mw_write_raw(&payload, (mw_bytes){(const uint8_t *)&peer->conn->reset, sizeof peer->conn->reset});
    mw_write_raw(&payload, mw_buf_bytes(&hub->challenge));
    if (payload.failed) close_as(peer, "memory");
    else send_handshake(hub, peer, mw_buf_bytes(&payload));
    mw_buf_free(&payload);
}

/* A client checks the server's key before it reveals its own. */
static void answer_server(mw_hub *hub, mw_peer *peer, mw_bytes payload) {
    mw_bytes expected = mw_buf_bytes(&hub->expected_key);
    mw_reset_pair *pair = &peer->conn->reset;
    if (expected.size && !mw_bytes_equal(expected, (mw_bytes){peer->key, expected.size})) {
        close_as(peer, "key");
        return;
    }
    if (payload.size < sizeof *pair) {
        close_as(peer, "handshake");
        return;
    }
    memcpy(pair, payload.data, sizeof *pair);
    mw_bytes challenge = {payload.data + sizeof *pair, payload.size - sizeof *pair};
    if (challenge.size && hub->events.challenged) hub->events.challenged(hub->events.context, peer, challenge);
    send_handshake(hub, peer, mw_buf_bytes(&hub->greeting));
}

static void on_handshake(mw_hub *hub, mw_peer *peer, mw_bytes message) {
    mw_buf payload = {0};
    if (!mw_noise_read(peer->noise, message, &payload)) {
        close_as(peer, "handshake");
    } else {
        memcpy(peer->key, peer->noise->remote, MW_KEY_BYTES);
        if (peer->is_dialled) answer_server(hub, peer, mw_buf_bytes(&payload));
        else if (peer->noise->messages < 3) answer_client(hub, peer);
        if (peer->noise->messages == 3 && peer->state == MW_PEER_HANDSHAKING) {
            open_peer(hub, peer, mw_buf_bytes(&payload));
        }
    }
    mw_buf_free(&payload);
}

static void read_postponed(mw_hub *hub, mw_peer *peer) {
    if (peer->state == MW_PEER_HANDSHAKING) on_handshake(hub, peer, mw_buf_bytes(&peer->postponed));
    mw_buf_free(&peer->postponed);
}

/* Keeps a message of the handshake for tend_handshakes, which reads them at a limited rate. One costs as much as a
 * hundred packets, so a rush of joins would otherwise delay the tick. */
static void postpone(mw_peer *peer, mw_bytes message) {
    if (message.size <= MW_MAX_HANDSHAKE_BYTES) mw_write_raw(&peer->postponed, message);
    if (!peer->postponed.size) close_as(peer, "handshake");
}

static bool is_padding(const mw_peer *peer, const mw_link_event *event) {
    return peer->state == MW_PEER_HANDSHAKING && event->channel == MW_CHANNEL_UNRELIABLE &&
           sodium_is_zero(event->data, event->size);
}

static void on_packet(mw_hub *hub, mw_peer *peer, const mw_link_event *event) {
    mw_bytes batch;
    hub->bytes_in += event->size;
    if (is_padding(peer, event)) return;
    if (peer->postponed.size) read_postponed(hub, peer);
    if (peer->state == MW_PEER_CLOSING) return;
    if (peer->state == MW_PEER_HANDSHAKING && event->channel == MW_CHANNEL_ORDERED) {
        postpone(peer, (mw_bytes){event->data, event->size});
    } else if (event->channel == MW_CHANNEL_UNRELIABLE && event->size > MW_MAX_UNRELIABLE_BYTES) {
        hub->events.dropped(hub->events.context, peer, "oversized");
    } else if (peer->sealed && mw_seal_open(&peer->seal, event->channel, event->data, event->size, &batch)) {
        peer->heard_ns = hub->now_ns;
        hub->events.received(hub->events.context, peer, event->channel, batch);
    } else if (!mw_channel_is_reliable(event->channel)) {
        hub->events.dropped(hub->events.context, peer, "unsealed");
    } else {
        close_as(peer, "unsealed");
    }
}

static void on_moved(const mw_hub *hub, mw_peer *peer) {
    if (hub->events.moved && peer->state == MW_PEER_OPEN) hub->events.moved(hub->events.context, peer);
}

static void on_lost(mw_peer *peer, uint32_t code, const char *reason) {
    peer->conn->user = NULL;
    peer->conn = NULL;
    if (code && code != MW_PROTOCOL_CODE && !peer->sealed) close_for_version(peer, code);
    else if (peer->state == MW_PEER_CONNECTING) close_as(peer, reason ? reason : "unreachable");
    else if (peer->state == MW_PEER_OPEN) close_as(peer, reason ? reason : "timeout");
    else close_as(peer, "handshake");
}

/* Ends a client's attempt to connect if its host has not updated it for a while. An answer may be waiting, but the
 * server will have given up on it. */
static void abandon_if_stalled(const mw_hub *hub, uint64_t now_ns) {
    mw_peer *peer = hub->is_server ? NULL : mw_hub_server(hub);
    if (peer && peer->state == MW_PEER_CONNECTING && peer->deadline_ns &&
        now_ns - hub->now_ns > MW_CONNECT_STALL_MS * MW_NS_PER_MS)
        close_as(peer, "stalled");
}

static void pad_if_due(mw_hub *hub, mw_peer *peer) {
    if (!peer->is_dialled || peer->state != MW_PEER_HANDSHAKING || hub->now_ns < peer->padded_ns + PADDING_EVERY_NS)
        return;
    peer->padded_ns = hub->now_ns;
    mw_buf_clear(&hub->packet);
    mw_write_raw(&hub->packet, (mw_bytes){PADDING, sizeof PADDING});
    send_packet(hub, peer, MW_CHANNEL_UNRELIABLE);
}

static void tend_handshakes(mw_hub *hub) {
    for (size_t i = hub->past_handshake; i < hub->peers.count; i++) {
        mw_peer *peer = hub->peers.items[i];
        if (peer->state < MW_PEER_OPEN && peer->postponed.size &&
            mw_bucket_take(&hub->steps, 1, hub->now_ns, MW_HANDSHAKE_STEPS_PER_S, MW_HANDSHAKE_STEPS_AT_ONCE))
            read_postponed(hub, peer);
        if (peer->state >= MW_PEER_OPEN && i == hub->past_handshake) hub->past_handshake++;
        if (peer->state >= MW_PEER_OPEN) continue;
        if (!peer->deadline_ns) peer->deadline_ns = hub->now_ns + MW_CONNECT_TIMEOUT_MS * MW_NS_PER_MS;
        if (hub->now_ns >= peer->deadline_ns)
            close_as(peer, peer->state == MW_PEER_CONNECTING ? "unreachable" : "handshake");
        pad_if_due(hub, peer);
    }
}

/* Notices a stall since the last poll, so that the rates in rates.c can allow for what piled up meanwhile. */
static void measure_stall(mw_hub *hub, uint64_t now_ns) {
    uint64_t gap_ns = hub->now_ns ? now_ns - hub->now_ns : 0;
    hub->poll_started_ns = mw_monotonic_ns();
    if (now_ns >= hub->backlog_until_ns) hub->backlog_s = 0;
    if (gap_ns <= MW_STALL_MS * MW_NS_PER_MS) return;
    if (gap_ns > MW_SILENCE_TIMEOUT_MS * MW_NS_PER_MS) gap_ns = MW_SILENCE_TIMEOUT_MS * MW_NS_PER_MS;
    uint64_t until_ns = now_ns + gap_ns + MW_BACKLOG_GRACE_MS * MW_NS_PER_MS;
    if (until_ns > hub->backlog_until_ns) hub->backlog_until_ns = until_ns;
    if ((double)gap_ns / MW_NS_PER_S > hub->backlog_s) hub->backlog_s = (double)gap_ns / MW_NS_PER_S;
}

void mw_hub_poll(mw_hub *hub, uint64_t now_ns) {
    abandon_if_stalled(hub, now_ns);
    measure_stall(hub, now_ns);
    hub->now_ns = now_ns;
    for (size_t i = 0; i < hub->links.count; i++) {
        mw_link *link = hub->links.items[i];
        link->now_ns = now_ns;
        for (mw_link_event event; link->ops->poll(link, &event);) {
            if (event.kind == MW_LINK_CONNECTED) on_connected(hub, event.conn, event.code);
            else if (event.kind == MW_LINK_PACKET) on_packet(hub, event.conn->user, &event);
            else if (event.kind == MW_LINK_MOVED) on_moved(hub, event.conn->user);
            else if (event.kind == MW_LINK_LOST) on_lost(event.conn->user, event.code, event.reason);
            else hub->events.news(hub->events.context, event.reason);
        }
    }
    tend_handshakes(hub);
}

void mw_hub_send(mw_hub *hub, mw_peer *peer, mw_channel channel, mw_bytes batch) {
    if (!peer->conn || !peer->sealed) return;
    mw_buf_clear(&hub->packet);
    mw_seal_packet(&peer->seal, channel, batch, &hub->packet);
    send_packet(hub, peer, channel);
}

void mw_hub_send_outbox(mw_hub *hub, mw_peer *peer) {
    if (peer->outbox.size && !peer->outbox.failed) {
        mw_hub_send(hub, peer, MW_CHANNEL_ORDERED, mw_buf_bytes(&peer->outbox));
    }
    mw_buf_clear(&peer->outbox);
}

static void say_goodbye(mw_hub *hub, mw_peer *peer) {
    if (peer->preface.size && !peer->preface.failed)
        mw_hub_send(hub, peer, MW_CHANNEL_ORDERED, mw_buf_bytes(&peer->preface));
    mw_write_byte(&peer->outbox, MW_FRAME_BYE);
    mw_write_blob(&peer->outbox, mw_bytes_of(peer->reason));
    mw_write_blob(&peer->outbox, mw_buf_bytes(&peer->farewell));
    mw_hub_send_outbox(hub, peer);
    peer->conn->link->ops->close(peer->conn, MW_PROTOCOL_CODE);
}

/* Tells the user of each peer that is closing, and returns whether there were any. The user may close more peers in
 * response, so this repeats until it finds none. */
static bool announce_closed(mw_hub *hub) {
    bool any = false;
    while (hub->has_closed) {
        hub->has_closed = false;
        for (size_t i = 0; i < hub->peers.count; i++) {
            mw_peer *peer = hub->peers.items[i];
            if (peer->state != MW_PEER_CLOSING || peer->announced) continue;
            any = peer->announced = true;
            hub->events.closed(hub->events.context, peer);
        }
    }
    return any;
}

/* A goodbye follows the peer's last answers, so it waits for the disk if they do. */
static void reap_peers(mw_hub *hub) {
    bool has_news = announce_closed(hub);
    if (has_news && hub->events.parting) hub->events.parting(hub->events.context);
    if (!has_news && !hub->has_parted) return;
    hub->has_parted = false;
    size_t kept = 0;
    for (size_t i = 0; i < hub->peers.count; i++) {
        mw_peer *peer = hub->peers.items[i];
        if (!peer->announced || (peer->conn && peer->awaited > hub->synced)) {
            hub->has_parted = hub->has_parted || peer->announced;
            hub->peers.items[kept++] = peer;
            continue;
        }
        if (peer->conn) say_goodbye(hub, peer);
        mw_map_remove(&hub->by_id, peer->id);
        mw_peer_free(peer);
    }
    hub->peers.count = kept;
    hub->past_handshake = 0;
}

static bool has_peer(const mw_hub *hub, const mw_link *link) {
    for (size_t i = 0; i < hub->peers.count; i++) {
        const mw_conn *conn = hub->peers.items[i]->conn;
        if (conn && conn->link == link) return true;
    }
    return false;
}

bool mw_hub_flush(mw_hub *hub, bool ticked) {
    bool expecting = false;
    reap_peers(hub);
    hub->wake_ns = 0;
    size_t kept = 0;
    for (size_t i = 0; i < hub->links.count; i++) {
        mw_link *link = hub->links.items[i];
        link->rings = hub->rings;
        link->ops->flush(link, ticked);
        expecting = expecting || link->expecting;
        hub->wake_ns = mw_sooner(hub->wake_ns, link->wake_ns);
        if (link->listens || link->ops->busy(link) || has_peer(hub, link)) hub->links.items[kept++] = link;
        else link->ops->destroy(link);
    }
    hub->links.count = kept;
    return expecting;
}

bool mw_hub_busy(const mw_hub *hub) {
    for (size_t i = 0; i < hub->links.count; i++) {
        if (hub->links.items[i]->ops->busy(hub->links.items[i])) return true;
    }
    return false;
}

void mw_hub_free(mw_hub *hub) {
    for (size_t i = 0; i < hub->peers.count; i++) mw_peer_free(hub->peers.items[i]);
    for (size_t i = 0; i < hub->links.count; i++) hub->links.items[i]->ops->destroy(hub->links.items[i]);
    free(hub->peers.items);
    free(hub->links.items);
    mw_map_free(&hub->by_id);
    mw_buf_free(&hub->challenge);
    mw_buf_free(&hub->greeting);
    mw_buf_free(&hub->expected_key);
    mw_buf_free(&hub->listing.content);
    mw_buf_free(&hub->packet);
    sodium_memzero(&hub->identity, sizeof hub->identity);
}
