/* link/connect.h in a browser, which cannot send UDP. A name's host is the URL of a gateway, and the one route is a
 * channel to that. The gateway finds the way on from there, so there is no lookup, hole punching or change of address.
 */
#include "link/connect.h"

#include <stdlib.h>

#include "base/limits.h"
#include "browser/channel.h"
#include "link/reset.h"
#include "os/clock.h"

typedef struct {
    mw_carrier carrier;
    int channel;
    uint8_t datagram[MW_MAX_DATAGRAM_BYTES];
} channel_carrier;

typedef struct {
    mw_transport net;
    int channel;
    bool was_reset; /* by the server, which has lost the connection */
} client;

static bool channel_receive(mw_carrier *carrier, mw_datagram *datagram) {
    channel_carrier *self = (channel_carrier *)carrier;
    size_t size = mw_channel_receive(self->channel, self->datagram, sizeof self->datagram);
    *datagram = (mw_datagram){.data = self->datagram, .size = size};
    return size > 0;
}

static void channel_send(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    (void)route;
    mw_channel_send(((channel_carrier *)carrier)->channel, data, size);
}

static void channel_flush(mw_carrier *carrier) {
    (void)carrier;
}

static void channel_close(mw_carrier *carrier) {
    mw_channel_close(((channel_carrier *)carrier)->channel);
    free(carrier);
}

static bool take_out_of_band(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram) {
    if (header->kind != MW_OOB_RESET || !mw_reset_matches(&net->slots->conn, datagram)) return false;
    return ((client *)net)->was_reset = true;
}

static mw_slot *find_slot(mw_transport *net, const mw_datagram *datagram, const mw_screened *found) {
    (void)datagram;
    return found->slot == 0 && mw_slot_is_used(net->slots) ? net->slots : mw_transport_ignore(net, MW_IGNORED_STRAY);
}

/* This comes after the poll's packets, since a goodbye among them would give a better reason. */
static bool tend(mw_transport *net, mw_link_event *event) {
    static const char *const reasons[] = {[MW_CHANNEL_UNREACHABLE] = "unreachable",
                                          [MW_CHANNEL_BROKEN] = "timeout",
                                          [MW_CHANNEL_NO_ROOM] = "no_room",
                                          [MW_CHANNEL_CROWDED] = "crowded",
                                          [MW_CHANNEL_NEEDS_LINK] = "needs_link"};
    const client *self = (client *)net;
    const char *reason = self->was_reset ? "reset" : reasons[mw_channel_fate_of(self->channel)];
    if (!reason || !mw_slot_is_used(net->slots)) return false;
    bool is_news = net->slots->attached;
    mw_slot_abandon(net->slots);
    *event = (mw_link_event){MW_LINK_LOST, &net->slots->conn, reason};
    return is_news;
}

static mw_link *dial(const char *url, const uint8_t *room, mw_lag lag, uint32_t code, mw_conn **conn) {
    static const mw_carrier_ops ops = {channel_receive, channel_send, channel_flush, channel_close};
    static const mw_role role = {take_out_of_band, find_slot, .tend = tend};
    channel_carrier *carrier = malloc(sizeof *carrier);
    if (!carrier) return NULL;
    int channel = mw_channel_open(url, room);
    *carrier = (channel_carrier){{&ops, mw_monotonic_ns, .capacity = SIZE_MAX}, channel};
    client *self =
        (client *)mw_transport_create(sizeof *self, &role, mw_lag_carrier_open(&carrier->carrier, lag), 1, false);
    if (!self) return NULL;
    self->channel = channel;
    self->net.slots->proven = true;
    *conn = &self->net.slots->conn;
    if (mw_transport_dial(&self->net, code)) return &self->net.link;
    self->net.link.ops->destroy(&self->net.link);
    return NULL;
}

mw_link *mw_connect(const mw_name *server, mw_lag lag, uint32_t code, mw_conn **conn) {
    return dial(server->host, NULL, lag, code, conn);
}

mw_link *mw_connect_by_relay(const mw_name *relay, const mw_name *direct, const uint8_t room[MW_ROOM_BYTES],
                             bool is_urgent, mw_lag lag, uint32_t code, mw_conn **conn) {
    (void)direct, (void)is_urgent;
    return dial(relay->host, room, lag, code, conn);
}
