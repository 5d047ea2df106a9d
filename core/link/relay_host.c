#include "link/relay_host.h"

#include "base/limits.h"
#include "link/listen.h"
#include "link/relay.h"
#include "link/reset.h"

#define REFRESH_NS MW_NS_PER_S /* a refresh is also how the relay learns that the host has a new address */
#define PATIENCE_NS (MW_RELAY_PATIENCE_MS * MW_NS_PER_MS)

typedef struct {
    mw_transport net;
    mw_relay relay;
    uint64_t asked_ns;              /* when the oldest unanswered OPEN left, or 0 */
    const char *state, *told;       /* the news, and what the user has heard of it */
    mw_punch calls[MW_MAX_GUESTS];  /* of guests who have rung, and have not connected yet; zeros are free */
    mw_punch guests[MW_MAX_GUESTS]; /* the call by which each slot's guest came */
} room;

static const char OPEN[] = "open", FULL[] = "full", SILENT[] = "silent", UNRESOLVED[] = "unresolved";

/* The token 0 finds a free entry. */
static mw_punch *find_call(room *self, uint64_t token) {
    for (size_t i = 0; i < MW_MAX_GUESTS; i++) {
        if (self->calls[i].call == token) return &self->calls[i];
    }
    return NULL;
}

static size_t count_guests(const room *self) {
    size_t count = 0;
    for (size_t i = 0; i < MW_MAX_GUESTS; i++) {
        count += self->calls[i].call != 0;
        count += mw_slot_is_used(&self->net.slots[i]);
    }
    return count;
}

/* Returns the call with this token, if its guest is connected. */
static mw_punch *find_guest(room *self, uint64_t token) {
    for (size_t i = 0; i < self->net.slots_used; i++) {
        if (self->guests[i].call == token && mw_slot_is_used(&self->net.slots[i])) return &self->guests[i];
    }
    return NULL;
}

/* A relayed guest's address is the one that the relay last gave for them. */
static void update_address(room *self, size_t index) {
    mw_slot *slot = &self->net.slots[index];
    slot->conn.route = slot->route.call ? "relayed" : "punched";
    if (slot->route.call) mw_slot_set_address(slot, &self->guests[index].candidates[0]);
}

/* Returns whether the guest of this call is connected, and if so punches towards where they are now. */
static bool follow_guest(room *self, uint64_t token, const mw_relay_message *ring) {
    mw_punch *guest = find_guest(self, token);
    if (!guest) return false;
    mw_punch_start(guest, token, ring, self->net.link.now_ns);
    update_address(self, (size_t)(guest - self->guests));
    return true;
}

/* Starts to punch towards a guest. Returns false if there is no room for them. */
static bool expect_guest(room *self, uint64_t token, const mw_relay_message *ring) {
    mw_punch *call = find_call(self, token);
    if (!call && count_guests(self) < MW_MAX_GUESTS) call = find_call(self, 0);
    if (call) mw_punch_start(call, token, ring, self->net.link.now_ns);
    else mw_transport_ignore(&self->net, MW_IGNORED_CROWDED);
    return call != NULL;
}

/* The relay rings each time that a guest repeats its call, which it also does after a change of address. */
static void answer_ring(room *self, const mw_relay_message *ring) {
    uint64_t token = mw_load_u64(ring->subject);
    if (!token) return; /* 0 stands for no call */
    bool is_welcome = follow_guest(self, token, ring) || expect_guest(self, token, ring);
    mw_relay_message answer = self->relay.request;
    answer.header.kind = MW_OOB_ANSWER;
    answer.flag = is_welcome ? MW_RELAY_YES : MW_RELAY_FULL;
    memcpy(answer.subject, ring->subject, sizeof answer.subject);
    mw_transport_send(&self->net, &self->relay.carrier->server, &answer, sizeof answer);
}

static bool take_out_of_band(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram) {
    room *self = (room *)net;
    if (header->kind == MW_OOB_PUNCH) {
        uint64_t token = mw_load_u64(header->token);
        mw_punch *call = token ? find_call(self, token) : NULL;
        if (!call) call = find_guest(self, token);
        if (!call) return false;
        call->candidates[2] = datagram->route.udp.remote;
        mw_punch_send(call, MW_OOB_PUNCHED, net->carrier, &datagram->route);
        return true;
    }
    if (header->kind == MW_OOB_PATH_RESPONSE) {
        if (!mw_listen_take_out_of_band(net, header, datagram)) return false;
        update_address(self, mw_load_big_endian_16(((const mw_path_response *)header)->slot));
        return true;
    }
    const mw_relay_message *message = header->kind == MW_OOB_QUERY ? NULL : mw_relay_read(&self->relay, datagram);
    if (!message) return mw_listen_take_out_of_band(net, header, datagram);
    if (header->kind == MW_OOB_RING) answer_ring(self, message);
    if (header->kind != MW_OOB_OPENED) return true;
    self->state = message->flag == MW_RELAY_YES ? OPEN : FULL;
    self->asked_ns = 0;
    self->relay.due_ns = net->link.now_ns + REFRESH_NS;
    return true;
}

/* Only a guest who has rung may connect. Bans and limits meet a relayed guest's own address, and not the relay's.
 * That address comes with a call, so a guest may be relayed only under the call by which they came. */
static mw_slot *find_slot(mw_transport *net, const mw_datagram *datagram, const mw_screened *found) {
    room *self = (room *)net;
    const mw_route *route = &datagram->route;
    if (!found->connects) {
        if (mw_reset_if_unknown(net, datagram, found)) return NULL;
        bool is_foreign = route->call && found->slot < MW_MAX_GUESTS && self->guests[found->slot].call != route->call;
        return is_foreign ? mw_transport_ignore(net, MW_IGNORED_STRAY) : mw_listen_find_slot(net, datagram, found);
    }
    for (mw_punch *call = self->calls; call < self->calls + MW_MAX_GUESTS; call++) {
        if (!call->call ||
            !(route->call ? route->call == call->call : mw_is_among(&route->udp.remote, call->candidates, 3)))
            continue;
        const mw_address *origin = route->call ? &call->candidates[0] : &route->udp.remote;
        mw_slot *slot = mw_listen_accept(net, datagram, found->connect_id, origin);
        if (!slot) return NULL;
        slot->conn.route = route->call ? "relayed" : "punched";
        self->guests[slot - net->slots] = (mw_punch){call->call, .candidates = {call->candidates[0]}};
        *call = (mw_punch){0};
        return slot;
    }
    return mw_listen_accept(net, datagram, found->connect_id, NULL);
}

/* A relay that has fallen silent may have moved, so its name is looked up again and all its addresses are tried. */
static void keep_open(room *self, uint64_t now_ns) {
    mw_relay *relay = &self->relay;
    if (mw_relay_request(relay, now_ns)) {
        if (!self->asked_ns) self->asked_ns = now_ns + 1;
        if (self->state == SILENT) relay->due_ns = now_ns + MW_NS_PER_S;
    }
    if (!relay->lookup && !relay->addresses.count) self->state = UNRESOLVED;
    if (!self->asked_ns || now_ns < self->asked_ns + PATIENCE_NS) return;
    self->state = relay->addresses.count ? SILENT : UNRESOLVED;
    self->asked_ns = 0;
    relay->carrier->server = (mw_route){0};
    if (!relay->lookup) relay->lookup = mw_lookup_start(&relay->name);
}

static bool tend(mw_transport *net, mw_link_event *event) {
    room *self = (room *)net;
    uint64_t now_ns = net->link.now_ns;
    for (mw_punch *call = self->calls; call < self->calls + MW_MAX_GUESTS; call++) {
        if (now_ns > call->started_ns + MW_CONNECT_TIMEOUT_MS * MW_NS_PER_MS) *call = (mw_punch){0};
        mw_punch_tend(call, net->carrier, now_ns);
    }
    for (size_t i = 0; i < net->slots_used; i++) mw_punch_tend(&self->guests[i], net->carrier, now_ns);
    keep_open(self, now_ns);
    if (self->told == self->state) return false;
    self->told = self->state;
    *event = (mw_link_event){.kind = MW_LINK_NEWS, .reason = self->state};
    return true;
}

static void close_room(mw_transport *net) {
    mw_relay *relay = &((room *)net)->relay;
    relay->request.flag = MW_ROOM_CLOSING;
    mw_relay_request(relay, relay->due_ns);
    mw_lookup_free(relay->lookup);
}

mw_link *mw_relay_host(const mw_name *relay, const mw_keypair *identity, bool listed) {
    static const mw_role role = {take_out_of_band, find_slot, mw_listen_may_send, tend, close_room};
    mw_carrier *carrier = mw_relay_carrier_open(mw_open_carrier(&(mw_addresses){.count = 1})); /* [::]:0 */
    room *self = (room *)mw_transport_create(sizeof *self, &role, carrier, MW_MAX_GUESTS, true);
    if (!self) return NULL;
    if (!mw_relay_start(&self->relay, carrier, relay, MW_OOB_OPEN, identity)) {
        self->net.link.ops->destroy(&self->net.link);
        return NULL;
    }
    self->relay.request.flag = listed ? MW_ROOM_LISTED : MW_ROOM_UNLISTED;
    return &self->net.link;
}
