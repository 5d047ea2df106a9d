#include "link/connect.h"

#include <sodium.h>

#include "base/limits.h"
#include "link/relay.h"
#include "link/reset.h"

#define STALL_NS (400 * MW_NS_PER_MS)
#define URGENT_HOLE_WAIT_MS 200

static const char DIRECT[] = "direct", PUNCHED[] = "punched", RELAYED[] = "relayed";

typedef struct {
    mw_transport net;
    uint32_t code;
    mw_lookup *lookup; /* of the server's own name; NULL if there is only a relay */
    size_t attempts;   /* CONNECTs sent so far */
    bool decided;      /* ENet was dialled, or the attempt has failed */
    bool was_reset;    /* by the server, which has lost the connection */
    uint64_t heard_ns; /* when the server last sent something, or had nothing to answer */

    /* With a relay */
    mw_relay relay;
    mw_keypair caller; /* lets the relay tell this guest from an impostor after a change of address */
    mw_punch punch;
    uint64_t hole_wait_ms; /* how long it punches before it dials through the relay */
    uint8_t relay_answer;  /* the flag of the last MATCHED */
    uint64_t started_ns, query_due_ns;
} client;

/* Returns the addresses of the server's own name, of which there are none while it is being looked up. */
static const mw_addresses *direct_addresses(const client *self) {
    static const mw_addresses none;
    const mw_addresses *found = self->lookup ? mw_lookup_result(self->lookup) : NULL;
    return found ? found : &none;
}

static bool is_direct(const client *self, const mw_route *route) {
    const mw_addresses *direct = direct_addresses(self);
    return mw_is_among(&route->udp.remote, direct->items, direct->count);
}

/* Until the server has answered, each repeat of the CONNECT goes to the next of its addresses. */
static bool try_next_address(mw_transport *net, mw_slot *slot, size_t size) {
    (void)size;
    const mw_addresses *direct = direct_addresses((client *)net);
    slot->route = (mw_route){{direct->items[((client *)net)->attempts++ % direct->count]}};
    return true;
}

static void settle_on(client *self, const mw_route *route) {
    mw_slot *slot = self->net.slots;
    slot->route = *route;
    slot->proven = true;
    mw_address_text(route->call ? &self->punch.candidates[0] : &route->udp.remote, slot->conn.address);
}

static mw_slot *find_slot(mw_transport *net, const mw_datagram *datagram, const mw_screened *found) {
    client *self = (client *)net;
    mw_slot *slot = net->slots;
    if (found->slot != 0 || !mw_slot_is_used(slot)) return mw_transport_ignore(net, MW_IGNORED_STRAY);
    if (!slot->proven && is_direct(self, &datagram->route)) settle_on(self, &datagram->route);
    /* A host goes on sending through the relay until it has followed this end to a new hole. */
    bool is_relayed = datagram->route.call && datagram->route.call == self->punch.call;
    if (mw_same_route(&slot->route, &datagram->route)) self->heard_ns = net->link.now_ns;
    else if (!is_relayed) return mw_transport_ignore(net, MW_IGNORED_STRAY);
    return slot;
}

/* The server has seen this connection's datagrams come from a new address; listen.c explains the exchange. */
static bool answer_path_challenge(mw_transport *net, const mw_oob_header *challenge, const mw_route *from) {
    const mw_slot *slot = net->slots;
    if (!slot->conn.trusted || !mw_same_route(&slot->route, from)) return false;
    mw_path_response response = {mw_oob_make_header(MW_OOB_PATH_RESPONSE, mw_load_u64(challenge->token))};
    mw_store_big_endian(response.slot, sizeof response.slot, mw_slot_remote_id(slot));
    crypto_auth_hmacsha256(response.proof, challenge->token, sizeof challenge->token, slot->conn.path_key);
    mw_transport_send(net, from, &response, sizeof response);
    ((client *)net)->heard_ns = net->link.now_ns;
    return true;
}

/* The first route that is found to work is the one that is dialled. */
static void choose_route(client *self, const mw_route *route, const char *kind) {
    if (self->net.slots->proven) return;
    settle_on(self, route);
    self->net.slots->conn.route = kind;
}

/* Moves an open connection. The host follows once it has challenged the new route. */
static void change_route(client *self, const mw_route *route, const char *kind) {
    settle_on(self, route);
    self->net.slots->conn.route = kind;
    self->heard_ns = self->net.link.now_ns;
    mw_transport_probe(&self->net);
}

/* Whether a connection to a room gets no answers. One to the host's direct address is not the room's to rescue. */
static bool is_stalled(const client *self) {
    const mw_conn *conn = &self->net.slots->conn;
    return conn->trusted && conn->route && conn->route != DIRECT && self->net.link.now_ns > self->heard_ns + STALL_NS;
}

/* A host that answers through the relay, but not through the hole, is reached through the relay from then on.
 * Both ends also punch again, since their new routers may allow another hole. */
static void take_match(client *self, const mw_relay_message *match) {
    bool has_stalled = is_stalled(self);
    self->relay_answer = match->flag;
    if (match->flag != MW_RELAY_YES || (self->punch.started_ns && !has_stalled)) return;
    mw_punch_start(&self->punch, self->punch.call, match, self->net.link.now_ns);
    if (has_stalled && !self->net.slots->route.call) change_route(self, &(mw_route){.call = self->punch.call}, RELAYED);
}

/* An open connection leaves the relay only while it is punching, and only for an IP address that the relay gave for the
 * host, so a PUNCHED that is replayed from elsewhere moves nobody. */
static void take_hole(client *self, const mw_route *hole) {
    const mw_slot *slot = self->net.slots;
    choose_route(self, hole, PUNCHED);
    if (!slot->conn.trusted || !slot->route.call || !mw_is_punching(&self->punch, self->net.link.now_ns)) return;
    for (const mw_address *host = self->punch.candidates; host < self->punch.candidates + 2; host++) {
        if (!host->port || memcmp(host->ip, hole->udp.remote.ip, MW_IP_BYTES) != 0) continue;
        change_route(self, hole, PUNCHED);
        return;
    }
}

static bool take_out_of_band(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram) {
    client *self = (client *)net;
    const mw_route *from = &datagram->route;
    if (header->kind == MW_OOB_PATH_CHALLENGE) return answer_path_challenge(net, header, from);
    if (header->kind == MW_OOB_RESET && mw_reset_matches(&net->slots->conn, datagram)) return self->was_reset = true;
    if (!self->relay.carrier || mw_load_u64(header->token) != self->punch.call) return false;
    const mw_relay_message *message = mw_relay_read(&self->relay, datagram);
    if (header->kind == MW_OOB_PAGE && is_direct(self, from)) choose_route(self, from, DIRECT);
    if (header->kind == MW_OOB_PUNCHED) take_hole(self, from);
    /* The host's NAT may use another port towards this end than towards the relay, so we punch back to that port. */
    if (header->kind == MW_OOB_PUNCH) mw_punch_send(&self->punch, MW_OOB_PUNCH, net->carrier, from);
    if (header->kind == MW_OOB_MATCHED && message) take_match(self, message);
    return true;
}

/* Sends a listing query to each direct address. Only the server of this room answers it. */
static void query_directly(client *self, uint64_t now_ns) {
    const mw_addresses *direct = direct_addresses(self);
    if (!direct->count || now_ns < self->query_due_ns) return;
    self->query_due_ns = now_ns + MW_RELAY_RESEND_NS;
    mw_query query = {mw_oob_make_header(MW_OOB_QUERY, self->punch.call)};
    memcpy(query.room, self->relay.request.subject, MW_ROOM_BYTES);
    for (size_t i = 0; i < direct->count; i++)
        mw_transport_send(&self->net, &(mw_route){{direct->items[i]}}, &query, sizeof query);
}

/* Looks for a route to the host, and returns why there is none, once that is certain. */
static const char *seek_route(client *self, uint64_t now_ns) {
    const mw_relay *relay = &self->relay;
    bool is_matched = self->punch.started_ns != 0;
    if (!self->started_ns || relay->lookup) self->started_ns = now_ns + 1;
    uint64_t waited_ms = (now_ns + 1 - (is_matched ? self->punch.started_ns : self->started_ns)) / MW_NS_PER_MS;
    if (is_matched && waited_ms >= self->hole_wait_ms)
        choose_route(self, &(mw_route){.call = self->punch.call}, RELAYED);
    if (self->net.slots->proven) return NULL;
    if (!is_matched) mw_relay_request(&self->relay, now_ns);
    mw_punch_tend(&self->punch, self->net.carrier, now_ns);
    query_directly(self, now_ns);

    bool is_unresolved = !relay->lookup && !relay->addresses.count;
    bool is_refused = is_unresolved || self->relay_answer > MW_RELAY_WAIT;
    uint64_t direct_ms = self->lookup ? MW_PUNCH_MS : 0; /* even after a refusal, the direct address gets this long */
    if (waited_ms < (is_refused ? direct_ms : MW_RELAY_PATIENCE_MS)) return NULL;
    if (!relay->carrier->server.udp.remote.port) return is_unresolved ? "no_address" : "no_relay";
    return self->relay_answer == MW_RELAY_FULL ? "relay_full" : "no_room";
}

/* When a guest gets no answers, either end may have a new address. Repeating the call tells the relay where the guest
 * is, and the relay's answer says where the host is. */
static void call_again_if_stalled(client *self, uint64_t now_ns) {
    if (!self->net.link.expecting) self->heard_ns = now_ns;
    if (is_stalled(self)) mw_relay_request(&self->relay, now_ns);
    if (self->net.slots->route.call) mw_punch_tend(&self->punch, self->net.carrier, now_ns);
}

static bool tend(mw_transport *net, mw_link_event *event) {
    client *self = (client *)net;
    mw_slot *slot = net->slots;
    /* This comes after the poll's packets, since a goodbye among them would give a better reason. */
    if (self->was_reset && slot->attached) {
        mw_slot_abandon(slot);
        *event = (mw_link_event){MW_LINK_LOST, &slot->conn, "reset"};
        return true;
    }
    if (slot->conn.trusted) call_again_if_stalled(self, net->link.now_ns);
    if (self->decided || !slot->conn.user) return false;
    const char *failure = NULL;
    if (self->relay.carrier) failure = seek_route(self, net->link.now_ns);
    else if (!mw_lookup_result(self->lookup)) return false;
    else if (!direct_addresses(self)->count) failure = "no_address";
    if (!failure && self->relay.carrier && !slot->proven) return false;
    self->decided = true;
    if (!failure && mw_transport_dial(net, self->code)) return false;
    *event = (mw_link_event){MW_LINK_LOST, &slot->conn, failure ? failure : "memory"};
    return true;
}

static void release(mw_transport *net) {
    mw_lookup_free(((client *)net)->lookup);
    mw_lookup_free(((client *)net)->relay.lookup);
}

static client *create(mw_carrier *carrier, const mw_name *direct, uint32_t code, mw_conn **conn) {
    static const mw_role role = {take_out_of_band, find_slot, try_next_address, tend, release};
    client *self = (client *)mw_transport_create(sizeof *self, &role, carrier, 1, false);
    if (!self) return NULL;
    self->code = code;
    self->lookup = direct ? mw_lookup_start(direct) : NULL;
    *conn = &self->net.slots->conn;
    if (self->lookup || !direct) return self;
    self->net.link.ops->destroy(&self->net.link);
    return NULL;
}

mw_link *mw_connect(const mw_name *server, mw_lag lag, uint32_t code, mw_conn **conn) {
    return (mw_link *)create(mw_lag_carrier_open(mw_open_carrier(NULL), lag), server, code, conn);
}

mw_link *mw_connect_by_relay(const mw_name *relay, const mw_name *direct, const uint8_t room[MW_ROOM_BYTES],
                             bool is_urgent, mw_lag lag, uint32_t code, mw_conn **conn) {
    client *self = create(mw_relay_carrier_open(mw_lag_carrier_open(mw_open_carrier(NULL), lag)), direct, code, conn);
    if (!self) return NULL;
    self->hole_wait_ms = is_urgent ? URGENT_HOLE_WAIT_MS : MW_PUNCH_MS;
    crypto_box_keypair(self->caller.public, self->caller.secret);
    if (!mw_relay_start(&self->relay, self->net.carrier, relay, MW_OOB_CALL, &self->caller)) {
        self->net.link.ops->destroy(&self->net.link);
        return NULL;
    }
    memcpy(self->relay.request.subject, room, MW_ROOM_BYTES);
    self->punch.call = mw_load_u64(self->relay.request.header.token);
    return &self->net.link;
}
