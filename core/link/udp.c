/* A link over an ENet host. Every departure from ENet's defaults is here or in udp_intake.c, with its reason. */
#include "link/udp_host.h"

#include <enet/enet.h>
#include <enet/time.h>
#include <enet/utility.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/prefetch.h"

#define MTU 1200 /* the default of 1,400 fails on some VPNs */
#define RECEIVE_BUFFER_BYTES (4 * 1024 * 1024)
#define MIN_RESEND_MS 50
#define CONNECT_RESEND_MS 250 /* until a round trip is measured; ENet would assume 500 ms */
#define LINGER_MS 5000
#define BUFFERED_BYTES 3328 /* of the receive buffer, for a small datagram: four times what the kernel books */

/* Each ping costs both ends a datagram, and the server some early polls for its answer. ENet would send two a second,
 * to each peer at another moment. Here a server's group of slots pings together, in its turn, and a client
 * pings in a datagram that it sends anyway. */
#define PING_MS 2000
#define PING_TURN_MS 100
#define PING_GROUP 128

static void release_acks(udp *self) {
    for (size_t i = 0; self->holding && i < self->host->peerCount; i++)
        move_all(&self->slots[i].held_acks, &self->slots[i].peer->acknowledgements);
    self->holding = 0;
}

/* ENet doubles a command's resend time at each loss, without a ceiling. At 20% loss that reaches any
 * timeout within minutes, so the back-off is capped at twice the first wait. */
static void cap_back_off(ENetPeer *peer) {
    enet_uint32 cap = ENET_MAX(2 * (peer->roundTripTime + 4 * peer->roundTripTimeVariance), MIN_RESEND_MS);
    if (peer->lastReceiveTime == 0) cap = CONNECT_RESEND_MS;
    ENetList *sent = &peer->sentReliableCommands;
    for (ENetListIterator at = enet_list_begin(sent); at != enet_list_end(sent); at = enet_list_next(at)) {
        ENetOutgoingCommand *command = (ENetOutgoingCommand *)at;
        if (command->roundTripTimeout <= cap) continue;
        command->roundTripTimeout = cap;
        if (ENET_TIME_LESS(command->sentTime + cap, peer->nextTimeout)) peer->nextTimeout = command->sentTime + cap;
    }
}

/* Outside its turn a ping goes only once it is overdue. A client waits less, since a time-out counts from its ping. */
static void allow_ping(const udp *self, ENetPeer *peer, bool has_turn) {
    enet_uint32 overdue_ms = self->link.listens ? PING_MS * 2 : PING_MS + PING_TURN_MS * 4;
    peer->pingInterval = has_turn ? PING_MS - PING_TURN_MS * 2 : overdue_ms;
}

static void tend_slots(udp *self) {
    ENetHost *host = self->host;
    uint64_t turn = self->link.now_ns / MW_NS_PER_MS / PING_TURN_MS;
    while (host->peerCount > 1 && host->peers[host->peerCount - 1].state == ENET_PEER_STATE_DISCONNECTED)
        self->slots[--host->peerCount].loose_since = 0;
    for (size_t i = 0; i < host->peerCount; i++) {
        slot *item = &self->slots[i];
        bool in_use = item->peer->state != ENET_PEER_STATE_DISCONNECTED;
        if (!in_use || item->attached) item->loose_since = 0;
        if (!in_use) continue;
        item->arrivals = 0;
        cap_back_off(item->peer);
        item->conn.round_trip_ms = item->peer->roundTripTime;
        item->conn.loss = (float)item->peer->packetLoss / ENET_PEER_PACKET_LOSS_SCALE;
        allow_ping(self, item->peer, self->link.listens && (turn + i / PING_GROUP) % (PING_MS / PING_TURN_MS) == 0);
        if (item->attached) continue;
        if (!item->loose_since) item->loose_since = self->link.now_ns + 1;
        if (self->link.now_ns <= item->loose_since + LINGER_MS * MW_NS_PER_MS) continue;
        if (is_handshaking(item->peer)) ignore(self, MW_IGNORED_UNFINISHED);
        enet_peer_reset(item->peer);
    }
}

static void attach(slot *item) {
    ENetPeer *peer = item->peer;
    mw_udp_name(&item->conn, &peer->address);
    enet_peer_timeout(peer, 0, MW_SILENCE_TIMEOUT_MS, MW_SILENCE_TIMEOUT_MS);
    item->attached = true;
    item->stride = 0;
}

static void drop_acks(slot *item) {
    while (!enet_list_empty(&item->held_acks)) enet_free(enet_list_remove(enet_list_begin(&item->held_acks)));
}

static void detach(slot *item) {
    move_all(&item->held_acks, &item->peer->acknowledgements);
    item->attached = false;
    item->conn.trusted = false;
    item->conn.user = NULL;
}

/* Turns ENet's event into ours; false if it concerns nobody. */
static bool translate(udp *self, const ENetEvent *from, mw_link_event *event) {
    slot *item = from->peer->data;
    *event = (mw_link_event){.conn = &item->conn, .code = from->data};
    if (from->type == ENET_EVENT_TYPE_CONNECT) {
        event->kind = MW_LINK_CONNECTED;
        attach(item);
        from->peer->mtu = MTU; /* a server would adopt whatever the client asked for */
        /* The default throttle drops unreliable packets even on loopback; bytes are budgeted above. */
        enet_peer_throttle_configure(from->peer, 5000, 2, 0);
        return true;
    }
    if (from->type == ENET_EVENT_TYPE_DISCONNECT) {
        event->kind = MW_LINK_LOST;
        bool was_attached = item->attached;
        drop_acks(item);
        item->attached = item->conn.trusted = false;
        return was_attached;
    }
    self->delivered = from->packet;
    event->kind = MW_LINK_PACKET;
    event->channel = from->channelID;
    event->data = from->packet->data;
    event->size = from->packet->dataLength;
    ENetList *queue = &self->host->dispatchQueue;
    ENetListIterator next = enet_list_begin(queue);
    for (size_t i = 0; i < MW_LINK_AHEAD && next != enet_list_end(queue); next = enet_list_next(next))
        event->coming[i++] = ((ENetPeer *)next)->data;
    return item->attached;
}

static bool udp_poll(mw_link *link, mw_link_event *event) {
    udp *self = (udp *)link;
    for (;;) {
        enet_packet_destroy(self->delivered);
        self->delivered = NULL;
        ENetEvent from;
        if (self->read == 0) tend_slots(self);
        if (!mw_udp_next_event(self, &from)) return false;
        if (translate(self, &from, event)) return true;
    }
}

static void count_acknowledged(ENetPacket *packet) {
    *(size_t *)packet->userData -= packet->dataLength;
}

static bool udp_send(mw_conn *conn, mw_channel channel, mw_bytes bytes) {
    enet_uint32 flags = channel == MW_CHANNEL_UNRELIABLE ? 0 : ENET_PACKET_FLAG_RELIABLE;
    ENetPacket *packet = enet_packet_create(bytes.data, bytes.size, flags);
    if (!packet) return false;
    /* ENet has one size limit for both directions; the small one is meant for what comes in. */
    ENetPeer *peer = ((slot *)conn)->peer;
    size_t incoming_limit = peer->host->maximumPacketSize;
    peer->host->maximumPacketSize = MW_MAX_DOWN_PACKET_BYTES;
    int result = enet_peer_send(peer, (enet_uint8)channel, packet);
    peer->host->maximumPacketSize = incoming_limit;
    if (result < 0) {
        enet_packet_destroy(packet);
        return peer->state != ENET_PEER_STATE_CONNECTED; /* then MW_LINK_LOST is on its way */
    }
    ((udp *)conn->link)->unsent = true;
    conn->unacknowledged[channel] += bytes.size;
    packet->userData = &conn->unacknowledged[channel];
    packet->freeCallback = count_acknowledged;
    return true;
}

/* ENet can only flush a whole host, so for a moment the host has this one peer. Its packet, sealed just now, is
 * still in the processor's cache, and the next peer's takes the same memory. */
static void udp_push(mw_conn *conn) {
    slot *item = (slot *)conn;
    ENetHost *host = item->peer->host;
    ENetPeer *peers = host->peers;
    size_t count = host->peerCount;
    if (item->peer + 3 < peers + count) { /* peers mostly take their turns in the order of their slots */
        mw_prefetch(item + 3, sizeof *item);
        mw_prefetch(item->peer + 3, offsetof(ENetPeer, unsequencedWindow));
        if (item->peer[2].channels) mw_prefetch(item->peer[2].channels, 2 * sizeof(ENetChannel));
    }
    move_all(&item->held_acks, &item->peer->acknowledgements);
    host->peers = item->peer;
    host->peerCount = 1;
    enet_host_flush(host);
    host->peers = peers;
    host->peerCount = count;
}

static bool awaits_answer(ENetHost *host) {
    for (size_t i = 0; i < host->peerCount; i++) {
        ENetPeer *peer = &host->peers[i];
        if (!enet_list_empty(&peer->sentReliableCommands) || is_handshaking(peer)) return true;
    }
    return false;
}

static void udp_flush(mw_link *link, bool ticked) {
    udp *self = (udp *)link;
    ENetHost *host = self->host;
    if (ticked) {
        release_acks(self);
        self->earlier_arrivals = self->arrivals;
        self->arrivals = 0;
    }
    if (!link->listens) allow_ping(self, host->peers, self->unsent);
    if (ticked || self->unsent) enet_host_flush(host);
    self->unsent = false;
    link->expecting = self->arrivals + self->earlier_arrivals > self->busy_arrivals || awaits_answer(host);
    link->datagrams_in += host->totalReceivedPackets;
    link->datagrams_out += host->totalSentPackets;
    link->bytes_out += host->totalSentData;
    host->totalReceivedPackets = host->totalSentPackets = host->totalSentData = 0; /* they have only 32 bits */
}

static void udp_close(mw_conn *conn, uint32_t code) {
    slot *item = (slot *)conn;
    detach(item);
    enet_peer_disconnect_later(item->peer, code);
    ((udp *)conn->link)->unsent = true;
}

static bool udp_busy(const mw_link *link) {
    const ENetHost *host = ((const udp *)link)->host;
    for (size_t i = 0; i < host->peerCount; i++) {
        if (host->peers[i].state != ENET_PEER_STATE_DISCONNECTED) return true;
    }
    return false;
}

static void udp_destroy(mw_link *link) {
    udp *self = (udp *)link;
    enet_packet_destroy(self->delivered);
    for (size_t i = 0; i < self->slot_count; i++) drop_acks(&self->slots[i]);
    enet_host_destroy(self->host);
    free(self);
}

/* ENet copes with an allocation that fails, but by default aborts first. */
static void carry_on(void) {
}

mw_link *mw_udp_open(const ENetAddress *bound, size_t slot_count, bool listens, const char **error) {
    enet_initialize_with_callbacks(ENET_VERSION, &(ENetCallbacks){.no_memory = carry_on});
    static const mw_link_ops ops = {udp_poll, udp_send, udp_push, udp_flush, udp_close, udp_busy, udp_destroy};
    udp *self = calloc(1, sizeof *self + slot_count * sizeof(slot));
    ENetHost *host = self ? enet_host_create(bound, slot_count, MW_CHANNEL_COUNT, 0, 0) : NULL;
    if (!host) {
        *error = strerror(errno);
        free(self);
        return NULL;
    }
    self->link = (mw_link){.ops = &ops, .listens = listens};
    self->host = host;
    (void)fcntl(host->socket, F_SETFD, FD_CLOEXEC); /* or a child process would keep the port after this one ends */
    host->mtu = MTU;
    host->intercept = mw_udp_intercept;
    self->slot_count = slot_count;
    host->maximumPacketSize = listens ? MW_MAX_UP_PACKET_BYTES : MW_MAX_DOWN_PACKET_BYTES;
    host->maximumWaitingData = listens ? MW_MAX_QUEUED_BYTES : 2 * MW_MAX_DOWN_PACKET_BYTES;
    enet_socket_set_option(host->socket, ENET_SOCKOPT_RCVBUF, RECEIVE_BUFFER_BYTES);
    int granted = 0;
    (void)getsockopt(host->socket, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted});
    self->busy_arrivals = (size_t)granted / BUFFERED_BYTES;
    for (size_t i = 0; i < slot_count; i++) {
        self->slots[i] = (slot){.conn.link = &self->link, .peer = &host->peers[i]};
        enet_list_clear(&self->slots[i].held_acks);
        host->peers[i].data = &self->slots[i];
        host->peers[i].mtu = MTU;
    }
    return &self->link;
}

mw_conn *mw_udp_conn(mw_link *link) {
    return &((udp *)link)->slots[0].conn;
}

const ENetHost *mw_udp_host(const mw_link *link) {
    return ((const udp *)link)->host;
}

bool mw_udp_dial(mw_link *link, const ENetAddress *address, uint32_t code) {
    udp *self = (udp *)link;
    if (!enet_host_connect(self->host, address, MW_CHANNEL_COUNT, code)) return false;
    attach(&self->slots[0]);
    return true;
}

void mw_udp_take_asides(mw_link *link, mw_aside_fn *on_aside, void *context) {
    ((udp *)link)->on_aside = on_aside;
    ((udp *)link)->context = context;
}

void mw_udp_send_aside(mw_link *link, const ENetAddress *to, const void *data, size_t size) {
    enet_socket_send(((udp *)link)->host->socket, to, &(ENetBuffer){(void *)data, size}, 1);
}
