/* Drains a link's socket, and decides which datagrams ENet may see. */
#include <errno.h>
#include <string.h>

#include "base/limits.h"
#include "link/lobby.h"
#include "link/screen.h"
#include "link/udp_host.h"

#define PASS_DATAGRAMS 64     /* read at once, and few enough to be in the cache still when their events are taken */
#define DRAIN_DATAGRAMS 65536 /* so that a flood cannot hold up the tick */

/* ENet gives a slot to the first CONNECT from anywhere. Past the caps that datagram is ignored
 * instead, and an honest client sends it again. */
static bool admits_another(udp *self) {
    ENetHost *host = self->host;
    size_t used = 0, all = 0, same_address = 0;
    for (size_t i = 0; i < host->peerCount; i++) {
        used += host->peers[i].state != ENET_PEER_STATE_DISCONNECTED;
        if (!is_handshaking(&host->peers[i])) continue;
        all++;
        same_address += host->peers[i].address.host == host->receivedAddress.host;
    }
    if (!self->link.listens || all >= MW_MAX_HANDSHAKES || same_address >= MW_MAX_HANDSHAKES_PER_ADDRESS) return false;
    if (host->peerCount < self->slot_count) host->peerCount++;
    return used < self->slot_count;
}

/* ENet acknowledges at once, in a datagram of its own. Taken from it until the next release, acknowledgements
 * ride with the data. A client stops ENet after each datagram to take them. A server cannot afford to: only the
 * next datagram's arrival gives it the chance, so the last of a pass escapes. */
static void hold_acks(udp *self, slot *item) {
    if (!item || !item->attached || !item->conn.trusted || enet_list_empty(&item->peer->acknowledgements)) return;
    if (item->peer->state != ENET_PEER_STATE_CONNECTED) return;
    move_all(&item->peer->acknowledgements, &item->held_acks);
    self->holding++;
}

/* Each packet that waits for an earlier one costs ENet a record, and a walk past all the others. */
static bool is_clogged(ENetPeer *peer) {
    if (is_handshaking(peer)) return peer->totalWaitingData > 2 * (size_t)MW_MAX_HANDSHAKE_BYTES;
    if (peer->totalWaitingData < (size_t)MW_MAX_EARLY_PACKETS * MW_MIN_PACKET_BYTES) return false;
    size_t count = 0;
    for (size_t i = 0; i < peer->channelCount; i++) {
        count += enet_list_size(&peer->channels[i].incomingReliableCommands);
        count += enet_list_size(&peer->channels[i].incomingUnreliableCommands);
    }
    return count >= MW_MAX_EARLY_PACKETS;
}

static int take_aside(udp *self, mw_bytes datagram) {
    const ENetAddress *from = &self->host->receivedAddress;
    mw_ignored why = MW_IGNORED_STRAY;
    if (((const mw_aside *)datagram.data)->kind == MW_ASIDE_QUERY && self->link.lobby) {
        uint8_t page[MW_MAX_PAGE_BYTES];
        size_t size = mw_lobby_answer(self->link.lobby, datagram, from->host, self->link.now_ns, page, &why);
        if (size) mw_udp_send_aside(&self->link, from, page, size);
        return size ? 1 : ignore(self, why);
    }
    return self->on_aside && self->on_aside(self->context, from, datagram) ? 1 : ignore(self, why);
}

static void reveal_peers(udp *self) {
    if (self->hidden) self->host->peerCount = self->hidden;
    self->hidden = 0;
}

/* ENet returns after a datagram that leaves it an event, and one for no peer makes it. */
int mw_udp_intercept(ENetHost *host, ENetEvent *event) {
    udp *self = (udp *)((slot *)host->peers[0].data)->conn.link;
    reveal_peers(self);
    if (++self->passed == PASS_DATAGRAMS) event->type = ENET_EVENT_TYPE_RECEIVE;
    hold_acks(self, self->last_sender);
    self->last_sender = NULL;
    self->arrivals++;
    if (host->receivedDataLength > MW_MAX_DATAGRAM_BYTES) return ignore(self, MW_IGNORED_OVERSIZED);
    mw_bytes datagram = {host->receivedData, host->receivedDataLength};
    if (datagram.size >= sizeof(mw_aside) && memcmp(datagram.data, (uint8_t[]){MW_ASIDE_MARK}, 4) == 0)
        return take_aside(self, datagram);
    mw_screened found;
    if (!mw_screen_datagram(datagram, &found)) return ignore(self, MW_IGNORED_JUNK);
    if (found.slot == ENET_PROTOCOL_MAXIMUM_PEER_ID) return admits_another(self) ? 0 : ignore(self, MW_IGNORED_CROWDED);

    ENetPeer *peer = found.slot < host->peerCount ? &host->peers[found.slot] : NULL;
    if (!peer || peer->state == ENET_PEER_STATE_DISCONNECTED || peer->address.host != host->receivedAddress.host ||
        peer->address.port != host->receivedAddress.port)
        return ignore(self, MW_IGNORED_STRAY);
    slot *item = peer->data;
    if (is_handshaking(peer) ? found.stride || found.largest_packet > MW_MAX_HANDSHAKE_BYTES
                             : found.largest_packet > host->maximumPacketSize)
        return ignore(self, MW_IGNORED_OVERSIZED);
    if (!item->stride) item->stride = found.stride;
    if (found.stride && found.stride != item->stride) return ignore(self, MW_IGNORED_JUNK);
    if ((self->link.listens && ++item->arrivals > MW_MAX_DATAGRAMS_PER_POLL) ||
        (found.largest_packet && is_clogged(peer)))
        return ignore(self, MW_IGNORED_FLOOD);
    self->last_sender = item;
    if (!self->link.listens && item->conn.trusted) event->type = ENET_EVENT_TYPE_RECEIVE;
    return 0;
}

/* Reads some datagrams. ENet walks every slot before that, to send and to resend, and again once it finds no more.
 * The first walk would even resend what waiting datagrams acknowledge, so while they keep coming a server hides its
 * peers until one is read. */
static int pass(udp *self, ENetEvent *event) {
    ENetHost *host = self->host;
    bool is_last = self->read + PASS_DATAGRAMS >= DRAIN_DATAGRAMS;
    if (self->link.listens && self->passed && !is_last) {
        self->hidden = host->peerCount;
        host->peerCount = 0;
    }
    /* ENet also stops reading at an empty datagram, so only `errno` tells that there are no more. */
    errno = 0;
    self->passed = 0;
    int result = enet_host_service(host, event, 0);
    self->read += self->passed ? self->passed : PASS_DATAGRAMS;
    self->drained = is_last || (errno == EWOULDBLOCK && !self->hidden);
    reveal_peers(self);
    return result;
}

bool mw_udp_next_event(udp *self, ENetEvent *event) {
    while (enet_host_check_events(self->host, event) <= 0) {
        if (self->drained) {
            self->read = 0;
            self->drained = false;
            return false;
        }
        int result = pass(self, event);
        if (result < 0 && !errno) ignore(self, MW_IGNORED_OVERSIZED); /* over 4,096 bytes, and no reason to stop */
        if (result > 0 && event->peer) break;
        if (result > 0) hold_acks(self, self->last_sender);
    }
    return true;
}
