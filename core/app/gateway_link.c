/* A server's link for browsers: the usual one, with a gateway as its carrier. */
#include "api/node.h"
#include "app/app.h"
#include "gateway/gateway.h"
#include "link/listen.h"

/* A server sends every connection something each few seconds, which is what keeps a session from lapsing. */
static bool may_send(mw_transport *net, mw_slot *slot, size_t size) {
    mw_gateway_carrier *gateway = (mw_gateway_carrier *)net->carrier;
    if (slot->conn.trusted) gateway->confirm(gateway, &slot->route);
    return mw_listen_may_send(net, slot, size);
}

/* A session cannot change its address, and one who has not finished a handshake is told nothing, not even the listing.
 */
static bool take_out_of_band(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram) {
    (void)net, (void)header, (void)datagram;
    return false;
}

bool mw_listen_on_gateway(mw_node *node, mw_gateway_carrier *gateway, uint32_t players) {
    static const mw_role role = {take_out_of_band, mw_listen_find_slot, may_send};
    mw_transport *net = mw_listen_on(&gateway->carrier, &role, players);
    if (net) net->reset_scope = UINT16_MAX + 1;
    return net && mw_hub_add_link(&node->core->state.hub, &net->link, NULL);
}
