#include "link/relay.h"

#include <sodium.h>

#include "base/limits.h"

#define PUNCH_EVERY_NS (100 * MW_NS_PER_MS)
#define PROOF_LABEL "moonwire room"

bool mw_relay_start(mw_relay *relay, mw_carrier *carrier, const mw_name *name, mw_oob_kind kind,
                    const mw_keypair *identity) {
    *relay = (mw_relay){(mw_relay_carrier *)carrier, identity, *name, mw_lookup_start(name)};
    relay->request.header = mw_oob_make_header(kind, 0);
    randombytes_buf(relay->request.header.token, sizeof relay->request.header.token);
    memcpy(relay->request.key, identity->public, MW_KEY_BYTES);
    return relay->lookup != NULL;
}

bool mw_relay_request(mw_relay *relay, uint64_t now_ns) {
    const mw_addresses *found = relay->lookup ? mw_lookup_result(relay->lookup) : NULL;
    if (found) {
        if (found->count) relay->addresses = *found;
        mw_lookup_free(relay->lookup);
        relay->lookup = NULL;
        relay->due_ns = 0;
    }
    if (now_ns < relay->due_ns) return false;
    relay->due_ns = now_ns + MW_RELAY_RESEND_NS;
    mw_carrier *inner = relay->carrier->inner;
    const mw_address *chosen = &relay->carrier->server.udp.remote;
    for (size_t i = 0; i < (chosen->port ? 1 : relay->addresses.count); i++) {
        mw_route to = {{chosen->port ? *chosen : relay->addresses.items[i]}};
        inner->ops->send(inner, &to, &relay->request, sizeof relay->request);
    }
    return true;
}

/* Puts the relay's cookie in the request, with proof that this end has the secret half of its key. The cookie changes
 * when this end's address does, so the inside address is found afresh too. */
static void meet_challenge(mw_relay *relay, const mw_relay_message *challenge) {
    mw_relay_message *request = &relay->request;
    uint8_t shared[crypto_scalarmult_BYTES], mac[crypto_auth_hmacsha256_BYTES];
    uint8_t message[sizeof PROOF_LABEL - 1 + sizeof request->cookie] = PROOF_LABEL;
    if (memcmp(request->cookie, challenge->cookie, sizeof request->cookie) == 0) return;
    if (crypto_scalarmult(shared, relay->identity->secret, challenge->key) != 0) return;
    memcpy(request->cookie, challenge->cookie, sizeof request->cookie);
    memcpy(message + sizeof PROOF_LABEL - 1, request->cookie, sizeof request->cookie);
    crypto_auth_hmacsha256(mac, message, sizeof message, shared);
    memcpy(request->proof, mac, sizeof request->proof);
    sodium_memzero(shared, sizeof shared);

    mw_carrier *inner = relay->carrier->inner;
    mw_address inside = inner->ops->source(inner, &relay->carrier->server.udp.remote);
    memcpy(request->inside.ip, inside.ip, MW_IP_BYTES);
    mw_store_big_endian(request->inside.port, sizeof request->inside.port, inside.port);
    relay->due_ns = 0;
}

const mw_relay_message *mw_relay_read(mw_relay *relay, const mw_datagram *datagram) {
    const mw_relay_message *message = (const mw_relay_message *)datagram->data;
    const mw_address *from = &datagram->route.udp.remote, *chosen = &relay->carrier->server.udp.remote;
    if (datagram->size != sizeof *message ||
        sodium_memcmp(message->header.token, relay->request.header.token, sizeof message->header.token) != 0)
        return NULL;
    bool is_relay = chosen->port ? memcmp(from, chosen, sizeof *from) == 0
                                 : mw_is_among(from, relay->addresses.items, relay->addresses.count);
    if (!is_relay) return NULL;
    relay->carrier->server = datagram->route;
    if (message->header.kind == MW_OOB_CHALLENGE) meet_challenge(relay, message);
    return message;
}

void mw_punch_start(mw_punch *punch, uint64_t call, const mw_relay_message *message, uint64_t now_ns) {
    punch->call = call;
    punch->started_ns = now_ns + 1;
    punch->candidates[0] = mw_unpack_address(&message->outside);
    punch->candidates[1] = mw_unpack_address(&message->inside);
}

void mw_punch_send(const mw_punch *punch, mw_oob_kind kind, mw_carrier *carrier, const mw_route *to) {
    mw_oob_header header = mw_oob_make_header(kind, punch->call);
    if (to->udp.remote.port) carrier->ops->send(carrier, to, &header, sizeof header);
}

bool mw_is_punching(const mw_punch *punch, uint64_t now_ns) {
    return punch->started_ns && now_ns <= punch->started_ns + MW_PUNCH_MS * MW_NS_PER_MS;
}

void mw_punch_tend(mw_punch *punch, mw_carrier *carrier, uint64_t now_ns) {
    if (!mw_is_punching(punch, now_ns) || now_ns < punch->due_ns) return;
    punch->due_ns = now_ns + PUNCH_EVERY_NS;
    for (size_t i = 0; i < 2; i++) mw_punch_send(punch, MW_OOB_PUNCH, carrier, &(mw_route){{punch->candidates[i]}});
}
