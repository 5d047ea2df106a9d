/* Routes through a relay. A datagram travels behind a header that names its call, and that token is its route. */
#include <stdlib.h>

#include "link/relay.h"

static bool relay_receive(mw_carrier *carrier, mw_datagram *datagram) {
    mw_relay_carrier *self = (mw_relay_carrier *)carrier;
    if (!self->inner->ops->receive(self->inner, datagram)) return false;
    const mw_oob_header *header = mw_oob_header_of(datagram->data, datagram->size);
    uint64_t call = header && header->kind == MW_OOB_RELAYED ? mw_load_u64(header->token) : 0;
    if (call && mw_same_route(&datagram->route, &self->server)) {
        datagram->route = (mw_route){.call = call};
        datagram->data += sizeof *header;
        datagram->size -= sizeof *header;
    }
    return true;
}

static void relay_send(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    mw_relay_carrier *self = (mw_relay_carrier *)carrier;
    if (!route->call) {
        self->inner->ops->send(self->inner, route, data, size);
        return;
    }
    struct {
        mw_oob_header header;
        uint8_t data[MW_SOCKET_DATAGRAM_BYTES];
    } wrapped;
    if (size > sizeof wrapped.data || !self->server.udp.remote.port) return;
    wrapped.header = mw_oob_make_header(MW_OOB_RELAYED, route->call);
    memcpy(wrapped.data, data, size);
    self->inner->ops->send(self->inner, &self->server, &wrapped, sizeof wrapped.header + size);
}

static void relay_flush(mw_carrier *carrier) {
    mw_carrier *inner = ((mw_relay_carrier *)carrier)->inner;
    inner->ops->flush(inner);
    carrier->capacity = inner->capacity;
    carrier->wake_ns = inner->wake_ns;
}

static void relay_close(mw_carrier *carrier) {
    mw_carrier *inner = ((mw_relay_carrier *)carrier)->inner;
    inner->ops->close(inner);
    free(carrier);
}

static void relay_ring_on_arrival(mw_carrier *carrier) {
    mw_ring_on_arrival(((mw_relay_carrier *)carrier)->inner);
}

mw_carrier *mw_relay_carrier_open(mw_carrier *inner) {
    static const mw_carrier_ops ops = {relay_receive, relay_send, relay_flush,
                                       relay_close,   NULL,       relay_ring_on_arrival};
    mw_relay_carrier *self = inner ? calloc(1, sizeof *self) : NULL;
    if (self) *self = (mw_relay_carrier){{&ops, inner->now_ns}, inner};
    else if (inner) inner->ops->close(inner);
    return (mw_carrier *)self;
}
