/* Every departure from ENet's defaults is in this file, with its reason. */
#include "link/transport.h"

#include <enet/time.h>
#include <enet/utility.h>
#include <errno.h>

#include "base/limits.h"

#define PASS_DATAGRAMS 255   /* for one service call; at 256, ENet would stop reading without telling us */
#define POLL_DATAGRAMS 65536 /* so that a flood cannot hold up the tick */
#define MIN_RESEND_MS 50
#define CONNECT_RESEND_MS 250 /* until a round trip is measured; ENet would assume 500 ms */
#define LINGER_MS 5000        /* for a slot that is not connected yet, or is saying goodbye */

/* Each ping costs both ends a datagram, and the server some early polls for its answer. ENet would send two a second,
 * to each peer at a different moment. Here a server pings a group of slots together, when it is that group's turn, and
 * a client pings in a datagram that it sends anyway. */
#define PING_MS 2000
#define PING_TURN_MS 100
#define PING_GROUP 128
#define QUIET_PING_MS 1000

/* A client that has heard nothing for this long tags its datagrams, so that a restarted server can reset it. While the
 * server is answering, a tag would only cost bytes. */
#define TAG_AFTER_MS 100

/* ENet passes no context to its platform layer, so whatever calls into ENet sets this first. */
static _Thread_local mw_transport *current;

bool mw_slot_is_used(const mw_slot *slot) {
    return slot->peer->state != ENET_PEER_STATE_DISCONNECTED;
}

bool mw_slot_is_handshaking(const mw_slot *slot) {
    return !slot->conn.trusted && mw_slot_is_used(slot) && slot->peer->state <= ENET_PEER_STATE_CONNECTED;
}

uint16_t mw_slot_remote_id(const mw_slot *slot) {
    return slot->peer->outgoingPeerID;
}

/* ENet walks all of its `peerCount` at each call, so that count leaves out the free slots at the end. */
mw_slot *mw_transport_free_slot(mw_transport *net) {
    size_t index = 0;
    while (index < net->slots_used && mw_slot_is_used(&net->slots[index])) index++;
    if (index == net->slot_count) return NULL;
    net->enet->peerCount = net->slots_used = ENET_MAX(net->slots_used, index + 1);
    return &net->slots[index];
}

static void move_all(ENetList *from, ENetList *to) {
    if (!enet_list_empty(from)) enet_list_move(enet_list_end(to), enet_list_front(from), enet_list_back(from));
}

/* ENet would acknowledge a datagram at once, in a datagram of its own. We hold its acknowledgements back until the
 * tick's data is sent, so that they ride along with that. */
static void hold_acks(mw_transport *net, mw_slot *slot) {
    if (!slot || !slot->conn.trusted || slot->peer->state != ENET_PEER_STATE_CONNECTED) return;
    net->holds_acks = net->holds_acks || !enet_list_empty(&slot->peer->acknowledgements);
    move_all(&slot->peer->acknowledgements, &slot->held_acks);
}

static void release_acks(mw_slot *slot) {
    move_all(&slot->held_acks, &slot->peer->acknowledgements);
}

static void drop_acks(mw_slot *slot) {
    while (!enet_list_empty(&slot->held_acks)) enet_free(enet_list_remove(enet_list_begin(&slot->held_acks)));
}

/* Whether too many packets wait for an earlier one. Each costs ENet a record, and a walk past all the others. */
static bool is_clogged(const mw_slot *slot) {
    ENetPeer *peer = slot->peer;
    if (mw_slot_is_handshaking(slot)) return peer->totalWaitingData > 2 * (size_t)MW_MAX_HANDSHAKE_BYTES;
    if (peer->totalWaitingData < (size_t)MW_MAX_EARLY_PACKETS * MW_MIN_PACKET_BYTES) return false;
    size_t count = 0;
    for (size_t i = 0; i < peer->channelCount; i++) {
        count += enet_list_size(&peer->channels[i].incomingReliableCommands);
        count += enet_list_size(&peer->channels[i].incomingUnreliableCommands);
    }
    return count >= MW_MAX_EARLY_PACKETS;
}

/* Returns the slot of a datagram that ENet may see, or NULL. We filter here because ENet allocates for a packet before
 * it checks the packet's size. */
static mw_slot *admit(mw_transport *net, mw_datagram *datagram) {
    if (datagram->size > MW_MAX_DATAGRAM_BYTES) return mw_transport_ignore(net, MW_IGNORED_OVERSIZED);
    const mw_oob_header *header = mw_oob_header_of(datagram->data, datagram->size);
    uint64_t tag = header && header->kind == MW_OOB_TAGGED && net->link.listens ? mw_load_u64(header->token) : 0;
    if (tag) {
        datagram->data += sizeof *header;
        datagram->size -= sizeof *header;
    } else if (header) {
        return net->role->take_out_of_band(net, header, datagram) ? NULL : mw_transport_ignore(net, MW_IGNORED_STRAY);
    }
    mw_screened found;
    if (!mw_screen_datagram((mw_bytes){datagram->data, datagram->size}, &found))
        return mw_transport_ignore(net, MW_IGNORED_JUNK);
    found.tag = tag;
    mw_slot *slot = net->role->find_slot(net, datagram, &found);
    if (!slot || found.connects) return slot;

    if (mw_slot_is_handshaking(slot) ? found.stride || found.largest_packet > MW_MAX_HANDSHAKE_BYTES
                                     : found.largest_packet > net->enet->maximumPacketSize)
        return mw_transport_ignore(net, MW_IGNORED_OVERSIZED);
    if (!slot->stride) slot->stride = found.stride;
    if (found.stride && found.stride != slot->stride) return mw_transport_ignore(net, MW_IGNORED_JUNK);
    bool floods = net->link.listens && ++slot->arrivals > MW_MAX_DATAGRAMS_PER_POLL;
    return floods || (found.largest_packet && is_clogged(slot)) ? mw_transport_ignore(net, MW_IGNORED_FLOOD) : slot;
}

/* Gives ENet the next datagram that it may see, or 0 when there is none. After a pass's worth it returns -1, which
 * ends the service call, so that the events can be taken. */
int enet_socket_receive(ENetSocket socket, ENetAddress *address, ENetBuffer *buffers, size_t count) {
    (void)socket, (void)count;
    mw_transport *net = current;
    hold_acks(net, net->last_sender);
    net->last_sender = NULL;
    if (net->passed++ == PASS_DATAGRAMS) return -1;
    for (mw_datagram datagram; net->read < POLL_DATAGRAMS && net->carrier->ops->receive(net->carrier, &datagram);) {
        net->read++;
        net->last_sender = admit(net, &datagram);
        if (!net->last_sender) continue;
        net->received_ns = net->link.now_ns;
        *address = (ENetAddress){(enet_uint32)(net->last_sender - net->slots)};
        memcpy(buffers->data, datagram.data, datagram.size);
        return (int)datagram.size;
    }
    net->drained = true;
    return 0;
}

/* Writes a TAGGED header if the datagram needs one, and returns its size. */
static size_t write_tag(const mw_transport *net, const mw_conn *conn, uint8_t *out) {
    if (net->link.listens || !conn->trusted || !mw_load_u64(conn->reset.id) ||
        net->link.now_ns < net->received_ns + TAG_AFTER_MS * MW_NS_PER_MS)
        return 0;
    mw_oob_header header = mw_oob_make_header(MW_OOB_TAGGED, mw_load_u64(conn->reset.id));
    memcpy(out, &header, sizeof header);
    return sizeof header;
}

int enet_socket_send(ENetSocket socket, const ENetAddress *address, const ENetBuffer *buffers, size_t count) {
    (void)socket;
    mw_transport *net = current;
    mw_slot *slot = &net->slots[address->host];
    uint8_t data[sizeof(mw_oob_header) + ENET_PROTOCOL_MAXIMUM_MTU];
    size_t size = write_tag(net, &slot->conn, data);
    for (size_t i = 0; i < count; size += buffers[i++].dataLength)
        memcpy(data + size, buffers[i].data, buffers[i].dataLength);
    if (!slot->proven && !net->role->may_send(net, slot, size)) return 0;
    mw_transport_send(net, &slot->route, data, size);
    net->link.datagrams_out++;
    net->link.bytes_out += size;
    return (int)size;
}

enet_uint32 enet_time_get(void) {
    return (enet_uint32)(current->carrier->now_ns() / MW_NS_PER_MS);
}

/* ENet doubles a command's resend time at each loss, without a ceiling. At 20% loss that reaches any timeout within
 * minutes, so the back-off is capped at twice the first wait.
 * ENet also resends before it reads, although the acknowledgement may be waiting in the socket. So a peer's resends
 * are put off unless one was already due at the previous poll, which emptied the socket. */
static void schedule_resends(const mw_transport *net, ENetPeer *peer, enet_uint32 now_ms) {
    enet_uint32 cap = ENET_MAX(2 * (peer->roundTripTime + 4 * peer->roundTripTimeVariance), MIN_RESEND_MS);
    if (peer->lastReceiveTime == 0) cap = CONNECT_RESEND_MS;
    ENetList *sent = &peer->sentReliableCommands;
    for (ENetListIterator at = enet_list_begin(sent); at != enet_list_end(sent); at = enet_list_next(at)) {
        ENetOutgoingCommand *command = (ENetOutgoingCommand *)at;
        command->roundTripTimeout = ENET_MIN(command->roundTripTimeout, cap);
        command->sendAttempts = ENET_MIN(command->sendAttempts, 16); /* ENet shifts an int by this */
        if (at == enet_list_begin(sent)) peer->nextTimeout = now_ms + MW_SILENCE_TIMEOUT_MS;
        if (ENET_TIME_LESS_EQUAL(command->sentTime + command->roundTripTimeout, net->polled_ms))
            peer->nextTimeout = now_ms;
    }
}

/* Outside its turn a ping goes only once it is overdue. A client waits less, since a timeout counts from its ping. */
static void allow_ping(const mw_transport *net, ENetPeer *peer, bool has_turn) {
    enet_uint32 overdue_ms = net->link.listens ? PING_MS * 2 : PING_MS + PING_TURN_MS * 4;
    peer->pingInterval = has_turn ? PING_MS - PING_TURN_MS * 2 : overdue_ms;
}

static void expire_if_detached(mw_transport *net, mw_slot *slot) {
    if (slot->attached) return;
    if (!slot->detached_ns) slot->detached_ns = net->link.now_ns + 1;
    if (net->link.now_ns <= slot->detached_ns + LINGER_MS * MW_NS_PER_MS) return;
    if (mw_slot_is_handshaking(slot)) mw_transport_ignore(net, MW_IGNORED_UNFINISHED);
    enet_peer_reset(slot->peer);
}

static void begin_poll(mw_transport *net) {
    enet_uint32 now_ms = enet_time_get();
    uint64_t turn = net->link.now_ns / MW_NS_PER_MS / PING_TURN_MS;
    while (net->slots_used > 1 && !mw_slot_is_used(&net->slots[net->slots_used - 1])) net->slots_used--;
    net->enet->peerCount = net->slots_used;
    for (size_t i = 0; i < net->slots_used; i++) {
        mw_slot *slot = &net->slots[i];
        if (!mw_slot_is_used(slot)) continue;
        slot->arrivals = 0;
        slot->conn.round_trip_ms = slot->peer->roundTripTime;
        slot->conn.loss = (float)slot->peer->packetLoss / ENET_PEER_PACKET_LOSS_SCALE;
        schedule_resends(net, slot->peer, now_ms);
        allow_ping(net, slot->peer, net->link.listens && (turn + i / PING_GROUP) % (PING_MS / PING_TURN_MS) == 0);
        expire_if_detached(net, slot);
    }
    /* After each second in which somebody came or went, ENet would send every peer its bandwidth limit. We set none. */
    net->enet->bandwidthThrottleEpoch = now_ms;
    net->polled_ms = now_ms;
    net->polling = true;
    net->drained = false;
    net->read = 0;
}

static void attach(mw_slot *slot) {
    enet_peer_timeout(slot->peer, 0, MW_SILENCE_TIMEOUT_MS, MW_SILENCE_TIMEOUT_MS);
    slot->attached = true;
    slot->stride = 0;
    slot->detached_ns = 0;
}

/* The default throttle drops unreliable packets even on loopback, and core/sync budgets their bytes itself. */
static void disable_throttle(ENetPeer *peer) {
    enet_peer_throttle_configure(peer, 5000, 2, 0);
}

/* Turns ENet's event into ours. Returns false if it concerns nobody. */
static bool translate(mw_transport *net, const ENetEvent *from, mw_link_event *event) {
    mw_slot *slot = from->peer->data;
    bool was_attached = slot->attached;
    *event = (mw_link_event){.conn = &slot->conn, .code = from->data};
    if (from->type == ENET_EVENT_TYPE_CONNECT) {
        event->kind = MW_LINK_CONNECTED;
        attach(slot);
        disable_throttle(from->peer);
        return true;
    }
    if (from->type == ENET_EVENT_TYPE_DISCONNECT) {
        event->kind = MW_LINK_LOST;
        drop_acks(slot);
        slot->attached = slot->conn.trusted = false;
        return was_attached;
    }
    net->delivered = from->packet;
    net->packet_ns = net->link.now_ns + 1;
    event->kind = MW_LINK_PACKET;
    event->channel = from->channelID;
    event->data = from->packet->data;
    event->size = from->packet->dataLength;
    return was_attached;
}

/* Reads as many datagrams as it takes to find ENet's next event. Returns false once the carrier has no more. */
static bool next_event(mw_transport *net, ENetEvent *event) {
    enet_packet_destroy(net->delivered);
    net->delivered = NULL;
    while (enet_host_check_events(net->enet, event) <= 0) {
        if (net->drained) return false;
        net->passed = 0;
        if (enet_host_service(net->enet, event, 0) > 0) break;
    }
    return true;
}

void mw_slot_abandon(mw_slot *slot) {
    drop_acks(slot);
    slot->attached = slot->conn.trusted = false;
    enet_peer_reset(slot->peer);
}

void mw_slot_set_address(mw_slot *slot, const mw_address *address) {
    mw_address_text(address, slot->conn.address);
    slot->has_moved = ((mw_transport *)slot->conn.link)->has_moves = true;
}

static bool report_move(mw_transport *net, mw_link_event *event) {
    for (size_t i = 0; net->has_moves && i < net->slots_used; i++) {
        mw_slot *slot = &net->slots[i];
        bool is_news = slot->has_moved && slot->attached;
        slot->has_moved = false;
        if (!is_news) continue;
        *event = (mw_link_event){.kind = MW_LINK_MOVED, .conn = &slot->conn};
        return true;
    }
    net->has_moves = false;
    return false;
}

/* The peers that have events waiting are in ENet's dispatch queue, each by its first member. */
static void look_ahead(mw_transport *net) {
    ENetList *queue = &net->enet->dispatchQueue;
    ENetListIterator at = enet_list_begin(queue);
    for (size_t i = 0; i < MW_LINK_LOOKAHEAD; i++) {
        const mw_slot *slot = at == enet_list_end(queue) ? NULL : ((ENetPeer *)at)->data;
        net->link.upcoming[i] = slot && slot->attached ? slot->conn.user : NULL;
        if (slot) at = enet_list_next(at);
    }
}

static bool transport_poll(mw_link *link, mw_link_event *event) {
    mw_transport *net = current = (mw_transport *)link;
    if (!net->polling) begin_poll(net);
    for (ENetEvent from; next_event(net, &from);) {
        look_ahead(net);
        if (translate(net, &from, event)) return true;
    }
    look_ahead(net);
    if (report_move(net, event)) return true;
    if (net->role->tend && net->role->tend(net, event)) return true;
    net->polling = false;
    net->arrivals += net->read;
    link->datagrams_in += net->read;
    return false;
}

static void count_acknowledged(ENetPacket *packet) {
    *(size_t *)packet->userData -= packet->dataLength;
}

static bool transport_send(mw_conn *conn, mw_channel channel, mw_bytes bytes) {
    enet_uint32 flags = mw_channel_is_reliable(channel) ? ENET_PACKET_FLAG_RELIABLE : 0;
    if (channel == MW_CHANNEL_VOICE) flags = ENET_PACKET_FLAG_UNSEQUENCED;
    ENetPacket *packet = enet_packet_create(bytes.data, bytes.size, flags);
    if (!packet) return false;
    /* ENet has one size limit for both directions, but a server's small one is meant only for what comes in. */
    ENetPeer *peer = ((mw_slot *)conn)->peer;
    size_t incoming_limit = peer->host->maximumPacketSize;
    peer->host->maximumPacketSize = MW_MAX_DOWN_PACKET_BYTES;
    int result = enet_peer_send(peer, (enet_uint8)channel, packet);
    peer->host->maximumPacketSize = incoming_limit;
    if (result < 0) {
        enet_packet_destroy(packet);
        return peer->state != ENET_PEER_STATE_CONNECTED; /* then MW_LINK_LOST is on its way */
    }
    ((mw_transport *)conn->link)->unsent = true;
    conn->unacknowledged[channel] += bytes.size;
    packet->userData = &conn->unacknowledged[channel];
    packet->freeCallback = count_acknowledged;
    return true;
}

static bool awaits_answer(const mw_transport *net) {
    for (size_t i = 0; i < net->slots_used; i++) {
        const mw_slot *slot = &net->slots[i];
        if (!enet_list_empty(&slot->peer->sentReliableCommands) || mw_slot_is_handshaking(slot)) return true;
    }
    return false;
}

/* ENet's ping is too small to earn the credit for a path challenge, so this repeats a larger command, to no effect. */
void mw_transport_probe(mw_transport *net) {
    if (net->slots->peer->state == ENET_PEER_STATE_CONNECTED) disable_throttle(net->slots->peer);
    net->unsent = true;
}

/* When packets stop coming, a client pings early, once. If its address has changed, that is how the server learns. */
static void plan_client_ping(mw_transport *net) {
    ENetPeer *peer = net->slots->peer;
    allow_ping(net, peer, net->unsent);
    if (!net->packet_ns || net->link.now_ns < net->packet_ns + QUIET_PING_MS * MW_NS_PER_MS) return;
    net->packet_ns = 0;
    mw_transport_probe(net);
}

static void transport_flush(mw_link *link, bool ticked) {
    mw_transport *net = current = (mw_transport *)link;
    if (ticked) {
        for (size_t i = 0; net->holds_acks && i < net->slots_used; i++) release_acks(&net->slots[i]);
        net->holds_acks = false;
        net->earlier_arrivals = net->arrivals;
        net->arrivals = 0;
    }
    if (!link->listens) plan_client_ping(net);
    if (ticked || net->unsent) enet_host_flush(net->enet);
    net->unsent = false;
    net->carrier->ops->flush(net->carrier);
    if (link->rings) mw_ring_on_arrival(net->carrier);
    link->wake_ns = net->carrier->wake_ns;
    link->expecting = net->arrivals + net->earlier_arrivals > net->carrier->capacity || awaits_answer(net);
}

static void transport_close(mw_conn *conn, uint32_t code) {
    mw_slot *slot = (mw_slot *)conn;
    mw_transport *net = current = (mw_transport *)conn->link;
    release_acks(slot);
    slot->proven = slot->proven || conn->trusted;
    /* What is left of an unfinished handshake is dropped, since the credit may not cover both it and the goodbye. */
    if (conn->trusted) enet_peer_disconnect_later(slot->peer, code);
    else enet_peer_disconnect(slot->peer, code);
    slot->attached = conn->trusted = false;
    conn->user = NULL;
    net->unsent = true;
}

static bool transport_busy(const mw_link *link) {
    const mw_transport *net = (const mw_transport *)link;
    if (!link->listens && net->slots->conn.user) return true; /* a client that is still finding its way to dial */
    for (size_t i = 0; i < net->slots_used; i++) {
        if (mw_slot_is_used(&net->slots[i])) return true;
    }
    return false;
}

static void transport_destroy(mw_link *link) {
    mw_transport *net = (mw_transport *)link;
    if (net->role->release) net->role->release(net);
    enet_packet_destroy(net->delivered);
    for (size_t i = 0; i < net->slot_count; i++) drop_acks(&net->slots[i]);
    enet_host_destroy(net->enet);
    net->carrier->ops->close(net->carrier);
    free(net->slots);
    free(net);
}

mw_transport *mw_transport_create(size_t size, const mw_role *role, mw_carrier *carrier, size_t slot_count,
                                  bool listens) {
    static const mw_link_ops ops = {transport_poll,  transport_send, transport_flush,
                                    transport_close, transport_busy, transport_destroy};
    if (!carrier) return NULL;
    slot_count = ENET_MIN(slot_count, ENET_PROTOCOL_MAXIMUM_PEER_ID);
    mw_transport *net = calloc(1, size);
    mw_slot *slots = calloc(slot_count, sizeof *slots);
    ENetHost *enet = net && slots ? enet_host_create(NULL, slot_count, MW_CHANNEL_COUNT, 0, 0) : NULL;
    if (!enet) {
        carrier->ops->close(carrier);
        free(slots);
        free(net);
        errno = ENOMEM;
        return NULL;
    }
    *net = (mw_transport){{.ops = &ops, .listens = listens}, role, carrier, slots, slot_count, 1, .enet = enet};
    enet->mtu = MW_MTU;
    enet->maximumPacketSize = listens ? MW_MAX_UP_PACKET_BYTES : MW_MAX_DOWN_PACKET_BYTES;
    enet->maximumWaitingData = listens ? MW_MAX_QUEUED_BYTES : 2 * MW_MAX_DOWN_PACKET_BYTES;
    for (size_t i = 0; i < slot_count; i++) {
        slots[i] = (mw_slot){.conn.link = &net->link, .peer = &enet->peers[i]};
        enet_list_clear(&slots[i].held_acks);
        enet->peers[i].data = &slots[i];
    }
    return net;
}

bool mw_transport_dial(mw_transport *net, uint32_t code) {
    if (!enet_host_connect(net->enet, &(ENetAddress){0}, MW_CHANNEL_COUNT, code)) return false;
    attach(net->slots);
    net->unsent = true;
    return true;
}
