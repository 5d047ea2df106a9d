#include "peer/peer.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

void mw_peer_close(mw_peer *peer, const char *reason, mw_bytes text) {
    if (peer->state == MW_PEER_CLOSING) return;
    peer->state = MW_PEER_CLOSING;
    if (peer->has_closed) *peer->has_closed = true;
    (void)snprintf(peer->reason, sizeof peer->reason, "%s", reason);
    if (text.size > MW_MAX_TEXT_BYTES) text.size = MW_MAX_TEXT_BYTES;
    mw_write_raw(&peer->farewell, text);
}

void mw_peer_close_for_memory(mw_peer *peer) {
    mw_peer_close(peer, "memory", mw_bytes_of(""));
}

void mw_peer_reject(mw_peer *peer, const char *what) {
    mw_peer_close(peer, "malformed", mw_bytes_of(what));
}

void mw_peer_free(mw_peer *peer) {
    if (peer->noise) sodium_memzero(peer->noise, sizeof *peer->noise);
    sodium_memzero(&peer->seal, sizeof peer->seal);
    free(peer->noise);
    mw_buf_free(&peer->postponed);
    free(peer->buckets.items);
    free(peer->readable.items);
    mw_map_free(&peer->introduced);
    mw_buf_free(&peer->preface);
    mw_buf_free(&peer->outbox);
    mw_buf_free(&peer->held);
    mw_buf_free(&peer->withheld);
    mw_buf_free(&peer->deferred);
    mw_buf_free(&peer->unreliable);
    mw_inputs_free(&peer->inputs);
    mw_buf_free(&peer->farewell);
    free(peer);
}

/* A closing peer still gets the answer to the request that had it kicked. */
static bool accepts_frames(const mw_peer *peer) {
    return peer->sealed && !peer->retracted;
}

void mw_peer_retract(mw_peer *peer) {
    peer->retracted = true;
    peer->awaited = peer->withheld_batches = 0;
    mw_buf_free(&peer->withheld);
    mw_buf_free(&peer->preface);
    mw_buf_free(&peer->outbox);
}

static void check_queues(mw_peer *peer) {
    bool failed = peer->preface.failed || peer->outbox.failed || peer->held.failed || peer->unreliable.failed;
    if (!failed && peer->preface.size + peer->outbox.size + peer->held.size <= MW_MAX_QUEUED_BYTES) return;
    mw_peer_close(peer, failed ? "memory" : "slow", mw_bytes_of(""));
    mw_peer_retract(peer);
}

void mw_peer_queue_preface(mw_peer *peer, mw_bytes frames) {
    if (!accepts_frames(peer)) return;
    mw_write_raw(&peer->preface, frames);
    check_queues(peer);
}

void mw_peer_queue_blob(mw_peer *peer, mw_frame frame, mw_bytes body) {
    if (!accepts_frames(peer)) return;
    mw_write_byte(&peer->outbox, (uint8_t)frame);
    mw_write_blob(&peer->outbox, body);
    check_queues(peer);
}

void mw_peer_queue_denial(mw_peer *peer, mw_bytes reason, mw_bytes text) {
    if (!accepts_frames(peer)) return;
    mw_write_byte(&peer->outbox, MW_FRAME_DENIAL);
    mw_write_blob(&peer->outbox, reason);
    mw_write_blob(&peer->outbox, text);
    check_queues(peer);
}

static void queue_fields(mw_peer *peer, mw_buf *queue, const mw_message *message, mw_bytes fields) {
    mw_write_uint(queue, message->id);
    mw_write_blob(queue, fields);
    check_queues(peer);
}

void mw_peer_queue_message(mw_peer *peer, const mw_message *message, mw_bytes fields) {
    if (!accepts_frames(peer)) return;
    mw_write_byte(&peer->outbox, message->kind == MW_EVENT ? MW_FRAME_EVENT : MW_FRAME_REQUEST);
    queue_fields(peer, &peer->outbox, message, fields);
}

void mw_peer_queue_stamped(mw_peer *peer, uint64_t after, mw_bytes stamp, const mw_message *message, mw_bytes fields) {
    if (!accepts_frames(peer)) return;
    mw_write_byte(&peer->outbox, MW_FRAME_STAMPED);
    mw_write_uint(&peer->outbox, after);
    mw_write_blob(&peer->outbox, stamp);
    queue_fields(peer, &peer->outbox, message, fields);
}

void mw_peer_hold_message(mw_peer *peer, const mw_message *message, mw_bytes fields) {
    if (accepts_frames(peer)) queue_fields(peer, &peer->held, message, fields);
}

bool mw_peer_queue_unreliable(mw_peer *peer, const mw_message *message, mw_bytes fields) {
    if (peer->unreliable.size + fields.size > MW_MAX_UNRELIABLE_QUEUED_BYTES) return false;
    size_t id_size = message->id < 1 << 7 ? 1 : message->id < 1 << 14 ? 2 : 3;
    mw_write_uint(&peer->unreliable, id_size + fields.size);
    mw_write_uint(&peer->unreliable, message->id);
    mw_write_raw(&peer->unreliable, fields);
    check_queues(peer);
    return true;
}

void mw_peer_release(mw_peer *peer, mw_held_fn *take, void *context) {
    mw_buf held = peer->held;
    peer->held = (mw_buf){0};
    for (mw_reader reader = mw_reader_of(mw_buf_bytes(&held)); reader.left;) {
        mw_reader start = reader;
        uint32_t message = (uint32_t)mw_read_uint(&reader, MW_MAX_MESSAGES);
        mw_bytes fields = mw_read_blob(&reader, SIZE_MAX);
        if (reader.failed || take(context, peer, message, fields)) continue;
        mw_write_raw(&peer->held, (mw_bytes){start.next, start.left - reader.left});
    }
    mw_buf_free(&held);
    check_queues(peer);
}
