/* The rates at which peers may send. An honest peer is never refused because this node was held up. */
#include "os/clock.h"
#include "peer/hub.h"

bool mw_hub_allows(const mw_hub *hub, mw_bucket *bucket, double amount, double rate_per_s, double burst) {
    return mw_bucket_take_backlog(bucket, amount, hub->now_ns, rate_per_s, burst, hub->backlog_s);
}

/* If the node stalls during a poll, `now_ns` is stale while the messages that piled up are read, so the real clock is
 * asked before one is refused. */
bool mw_hub_allows_message(const mw_hub *hub, mw_peer *peer, const mw_message *message) {
    if (!MW_RESERVE(peer->buckets, (size_t)message->id + 1)) return false;
    mw_bucket *bucket = &peer->buckets.items[message->id];
    if (mw_hub_allows(hub, bucket, 1, message->rate_per_s, message->burst)) return true;
    uint64_t held_ns = mw_monotonic_ns() - hub->poll_started_ns;
    double piled_up = (double)held_ns / MW_NS_PER_S * message->rate_per_s;
    return held_ns > MW_STALL_MS * MW_NS_PER_MS &&
           mw_hub_allows(hub, bucket, 1, message->rate_per_s, message->burst + piled_up);
}

void mw_hub_count_refusal(const mw_hub *hub, mw_peer *peer) {
    if (!mw_hub_allows(hub, &peer->refusal_bucket, 1, MW_MAX_REFUSALS_PER_S, MW_REFUSAL_BURST))
        mw_peer_close(peer, "flood", mw_bytes_of(""));
}
