#include "link/reset.h"

#include <sodium.h>

#include "base/limits.h"

static void make_token(const mw_transport *net, uint64_t id, size_t slot, mw_reset *reset) {
    uint8_t message[14], mac[crypto_auth_hmacsha256_BYTES];
    mw_store_u64(message, id);
    mw_store_big_endian(message + 8, 2, slot);
    mw_store_big_endian(message + 10, 4, net->reset_scope);
    crypto_auth_hmacsha256(mac, message, sizeof message, net->link.reset_key);
    *reset = (mw_reset){{MW_OOB_MARK}, MW_OOB_RESET};
    memcpy(reset->token, mac, sizeof reset->token);
}

void mw_reset_issue(const mw_transport *net, mw_slot *slot) {
    mw_reset_pair *pair = &slot->conn.reset;
    mw_reset reset;
    do randombytes_buf(pair->id, sizeof pair->id);
    while (!mw_load_u64(pair->id));
    make_token(net, mw_load_u64(pair->id), (size_t)(slot - net->slots), &reset);
    memcpy(pair->token, reset.token, sizeof pair->token);
}

bool mw_reset_if_unknown(mw_transport *net, const mw_datagram *datagram, const mw_screened *found) {
    const mw_slot *slot = found->slot < net->slots_used ? &net->slots[found->slot] : NULL;
    if (!found->tag || (slot && mw_slot_is_used(slot) && mw_load_u64(slot->conn.reset.id) == found->tag)) return false;
    if (!mw_bucket_take(&net->resets, 1, net->link.now_ns, MW_RESETS_PER_S, MW_RESETS_PER_S)) {
        mw_transport_ignore(net, MW_IGNORED_FLOOD);
        return true;
    }
    mw_reset reset;
    make_token(net, found->tag, found->slot, &reset);
    if (sizeof reset <= sizeof(mw_oob_header) + datagram->size)
        mw_transport_send(net, &datagram->route, &reset, sizeof reset);
    mw_transport_ignore(net, MW_IGNORED_STRAY);
    return true;
}

bool mw_reset_matches(const mw_conn *conn, const mw_datagram *datagram) {
    const mw_reset *reset = (const mw_reset *)datagram->data;
    return conn->trusted && mw_load_u64(conn->reset.id) && datagram->size == sizeof *reset &&
           crypto_verify_16(reset->token, conn->reset.token) == 0;
}
