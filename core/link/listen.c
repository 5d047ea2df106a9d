/* A source address can be forged, so a route is sent no more bytes than came by it until it is proven.
 *
 * A new connection's route is proven once the user trusts the connection, which it does after the Noise handshake.
 * The last message of that cannot be made without the server's answer, which holds a random key.
 *
 * When a datagram for an open connection comes by another route, it is dropped, and answered with a path challenge.
 * The connection moves once a response comes by that route which is authenticated with the connection's path key.
 * A challenge's token holds only for that route, for a few seconds, and until the next move, so a replay is useless. */
#include "link/listen.h"

#include <errno.h>
#include <sodium.h>

#include "base/limits.h"
#include "link/listing.h"
#include "link/reset.h"

#define SPARE_SLOTS 64  /* these let a full server say that it is full */
#define HEADER_BYTES 48 /* of IPv6 and UDP */
#define TOKEN_PERIOD_NS (4 * MW_NS_PER_S)

/* Credit is counted both without and with the datagrams' headers. Otherwise one large datagram could draw many small
 * ones, which would weigh more on the wire. */
static void add_credit(mw_slot *slot, const mw_datagram *datagram) {
    if (!mw_same_route(&slot->candidate, &datagram->route)) slot->credit = slot->wire_credit = 0;
    slot->candidate = datagram->route;
    if (slot->credit < MW_MTU) slot->credit += datagram->size;
    if (slot->wire_credit < MW_MTU) slot->wire_credit += datagram->size + HEADER_BYTES;
}

static bool spend_credit(mw_slot *slot, size_t size) {
    if (slot->credit < size || slot->wire_credit < size + HEADER_BYTES) return false;
    slot->credit -= size;
    slot->wire_credit -= size + HEADER_BYTES;
    return true;
}

bool mw_listen_may_send(mw_transport *net, mw_slot *slot, size_t size) {
    (void)net;
    return slot->conn.trusted || spend_credit(slot, size);
}

/* ENet would give a slot to any CONNECT. Past the caps we drop it instead, and an honest client sends it again. */
mw_slot *mw_listen_accept(mw_transport *net, const mw_datagram *datagram, uint32_t connect_id,
                          const mw_address *origin) {
    uint64_t subscriber = origin ? mw_subscriber(origin) : 0;
    size_t all = 0, own = 0;
    for (size_t i = 0; i < net->slots_used; i++) {
        mw_slot *slot = &net->slots[i];
        if (slot->connect_id == connect_id && mw_slot_is_used(slot) && mw_same_route(&slot->route, &datagram->route)) {
            add_credit(slot, datagram);
            return NULL;
        }
        all += mw_slot_is_handshaking(slot);
        own += mw_slot_is_handshaking(slot) && slot->subscriber == subscriber;
    }
    if (!origin) return mw_transport_ignore(net, MW_IGNORED_STRAY);
    mw_slot *slot = all < MW_MAX_HANDSHAKES && own < MW_MAX_HANDSHAKES_PER_ADDRESS ? mw_transport_free_slot(net) : NULL;
    if (!slot) return mw_transport_ignore(net, MW_IGNORED_CROWDED);
    slot->route = datagram->route;
    slot->credit = slot->wire_credit = 0;
    add_credit(slot, datagram);
    slot->proven = false;
    slot->detached_ns = 0;
    slot->connect_id = connect_id;
    slot->subscriber = subscriber;
    randombytes_buf(slot->secret, sizeof slot->secret);
    mw_reset_issue(net, slot);
    mw_address_text(origin, slot->conn.address);
    return slot;
}

static uint64_t path_token(const mw_transport *net, const mw_slot *slot, const mw_route *route, uint64_t periods_ago) {
    uint8_t message[sizeof *route + 8], token[crypto_shorthash_BYTES];
    memcpy(message, route, sizeof *route);
    mw_store_u64(message + sizeof *route, net->link.now_ns / TOKEN_PERIOD_NS - periods_ago);
    crypto_shorthash(token, message, sizeof message, slot->secret);
    return mw_load_u64(token);
}

static void challenge_path(mw_transport *net, mw_slot *slot, const mw_datagram *datagram) {
    add_credit(slot, datagram);
    if (!spend_credit(slot, sizeof(mw_oob_header))) return;
    mw_oob_header challenge = mw_oob_make_header(MW_OOB_PATH_CHALLENGE, path_token(net, slot, &datagram->route, 0));
    mw_transport_send(net, &datagram->route, &challenge, sizeof challenge);
}

static bool take_path_response(mw_transport *net, const mw_datagram *datagram) {
    const mw_path_response *response = (const mw_path_response *)datagram->data;
    const mw_route *route = &datagram->route;
    if (datagram->size != sizeof *response || mw_load_big_endian_16(response->slot) >= net->slots_used) return false;
    mw_slot *slot = &net->slots[mw_load_big_endian_16(response->slot)];
    uint64_t token = mw_load_u64(response->header.token);
    if (!slot->conn.trusted || (token != path_token(net, slot, route, 0) && token != path_token(net, slot, route, 1)))
        return false;
    if (crypto_auth_hmacsha256_verify(response->proof, response->header.token, sizeof token, slot->conn.path_key) != 0)
        return false;
    slot->route = *route;
    randombytes_buf(slot->secret, sizeof slot->secret);
    if (route->udp.remote.port) mw_slot_set_address(slot, &route->udp.remote);
    return true;
}

mw_slot *mw_listen_find_slot(mw_transport *net, const mw_datagram *datagram, const mw_screened *found) {
    if (found->connects) {
        mw_address origin = datagram->route.udp.remote;
        return mw_listen_accept(net, datagram, found->connect_id, &origin);
    }
    if (mw_reset_if_unknown(net, datagram, found)) return NULL;
    mw_slot *slot = found->slot < net->slots_used ? &net->slots[found->slot] : NULL;
    if (!slot || !mw_slot_is_used(slot)) return mw_transport_ignore(net, MW_IGNORED_STRAY);
    if (!mw_same_route(&slot->route, &datagram->route)) {
        if (slot->conn.trusted) challenge_path(net, slot, datagram);
        return mw_transport_ignore(net, MW_IGNORED_STRAY);
    }
    if (!slot->conn.trusted) add_credit(slot, datagram);
    return slot;
}

bool mw_listen_take_out_of_band(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram) {
    if (header->kind == MW_OOB_PATH_RESPONSE) return take_path_response(net, datagram);
    if (header->kind != MW_OOB_QUERY || !net->link.listing) return false;
    uint8_t page[MW_MAX_PAGE_BYTES];
    mw_ignored why;
    size_t size = mw_listing_answer(net->link.listing, (mw_bytes){datagram->data, datagram->size},
                                    mw_subscriber(&datagram->route.udp.remote), net->link.now_ns, page, &why);
    if (size) mw_transport_send(net, &datagram->route, page, size);
    else mw_transport_ignore(net, why);
    return true;
}

mw_transport *mw_listen_on(mw_carrier *carrier, const mw_role *role, uint32_t players) {
    return mw_transport_create(sizeof(mw_transport), role, carrier, (size_t)players + SPARE_SLOTS, true);
}

mw_link *mw_listen(mw_name *name, uint32_t players, const char **error) {
    static const mw_role role = {mw_listen_take_out_of_band, mw_listen_find_slot, mw_listen_may_send};
    mw_addresses local;
    mw_resolve(name, &local);
    mw_carrier *carrier = local.count ? mw_open_carrier(&local) : NULL;
    mw_transport *net = carrier ? mw_listen_on(carrier, &role, players) : NULL;
    if (!net) {
        if (local.count) *error = strerror(errno);
        else *error = strchr(name->host, '%') ? "that address has an unknown zone" : "that name has no address";
        return NULL;
    }
    net->reset_scope = name->port = carrier->port;
    return &net->link;
}
