/* The part of the hub that keeps batches back until the writes that they reveal are on the disk. */
#include <string.h>

#include "peer/hub.h"

/* A peer's `awaited` only grows, so a batch that is free to leave has none withheld before it. */
void mw_hub_send_batch(mw_hub *hub, mw_peer *peer, mw_bytes batch) {
    if (peer->awaited <= hub->synced) {
        mw_hub_send(hub, peer, MW_CHANNEL_ORDERED, batch);
        return;
    }
    mw_write_uint(&peer->withheld, peer->awaited);
    mw_write_blob(&peer->withheld, batch);
    peer->withheld_batches++;
    hub->is_withholding = true;
    if (!peer->withheld.failed) return;
    mw_peer_close_for_memory(peer);
    mw_peer_retract(peer);
}

static void release_batches(mw_hub *hub, mw_peer *peer) {
    mw_reader rest = mw_reader_of(mw_buf_bytes(&peer->withheld));
    for (mw_reader next = rest; next.left && mw_read_uint(&next, UINT64_MAX) <= hub->synced; rest = next) {
        mw_hub_send(hub, peer, MW_CHANNEL_ORDERED, mw_read_blob(&next, SIZE_MAX));
        peer->withheld_batches--;
    }
    memmove(peer->withheld.data, rest.next, rest.left);
    peer->withheld.size = rest.left;
    /* A joiner's first batch lists every player, so an empty buffer is not worth keeping. */
    if (rest.left) hub->is_withholding = true;
    else mw_buf_free(&peer->withheld);
}

void mw_hub_release(mw_hub *hub, uint64_t synced) {
    if (synced == hub->synced) return;
    hub->synced = synced;
    if (!hub->is_withholding) return;
    hub->is_withholding = false;
    for (size_t i = 0; i < hub->peers.count; i++) {
        if (hub->peers.items[i]->withheld_batches) release_batches(hub, hub->peers.items[i]);
    }
}

void mw_hub_retract(mw_hub *hub) {
    hub->is_retracted = true;
    hub->is_withholding = false;
    for (size_t i = 0; i < hub->peers.count; i++) mw_peer_retract(hub->peers.items[i]);
}
