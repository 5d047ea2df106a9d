#include "peer/roster.h"

#include <stdlib.h>
#include <string.h>

#define PINGS_PER_ROUND 128
#define PLAYERS_PER_PAUSE \
    32 /* sharing pings costs everyone a reliable batch, so a crowd waits longer between rounds \
        */
#define MOST_PAUSES 4
#define PING_SLACK_MS 4 /* a change within this and an eighth is not worth a reliable batch to everyone */

static void unlist(mw_roster *roster, const mw_player *player) {
    size_t kept = 0;
    for (size_t i = 0; i < roster->online.count; i++) {
        if (roster->online.items[i] != player) roster->online.items[kept++] = roster->online.items[i];
    }
    roster->online.count = kept;
}

mw_player *mw_roster_set(mw_roster *roster, uint32_t id, mw_bytes name, bool online) {
    if (id == 0 || name.size > MW_MAX_NAME_BYTES || !MW_RESERVE(roster->online, roster->online.count + 1)) return NULL;
    mw_player *player = mw_roster_player(roster, id);
    if (!player) {
        player = roster->players.count < MW_MAX_PLAYERS ? calloc(1, sizeof *player) : NULL;
        if (!player || !mw_map_put(&roster->players, id, player)) {
            free(player);
            return NULL;
        }
        player->id = id;
    }
    memcpy(player->name, name.data, name.size);
    player->name[name.size] = '\0';
    if (online && !player->online) roster->online.items[roster->online.count++] = player;
    if (!online && player->online) unlist(roster, player);
    player->online = online;
    return player;
}

void mw_roster_free(mw_roster *roster) {
    size_t cursor = 0;
    for (mw_player *player; (player = mw_map_next(&roster->players, &cursor));) free(player);
    mw_map_free(&roster->players);
    free(roster->online.items);
    mw_buf_free(&roster->frames);
}

static void write_player(mw_buf *out, const mw_player *player, mw_presence presence, mw_bytes why) {
    mw_write_byte(out, MW_FRAME_PLAYER);
    mw_write_uint(out, player->id);
    mw_write_uint(out, presence);
    mw_write_blob(out, mw_bytes_of(player->name));
    mw_write_blob(out, why);
}

static void write_ping(mw_buf *out, const mw_player *player) {
    mw_write_byte(out, MW_FRAME_PING);
    mw_write_uint(out, player->id);
    mw_write_uint(out, player->shared_ping_ms);
}

static void send_frames(const mw_roster *roster, mw_peer *peer) {
    if (roster->frames.failed) mw_peer_close(peer, "memory", mw_bytes_of(""));
    else mw_peer_queue_preface(peer, mw_buf_bytes(&roster->frames));
}

static void share_frames(mw_roster *roster) {
    for (size_t i = 0; i < roster->online.count; i++) send_frames(roster, roster->online.items[i]->peer);
    mw_buf_clear(&roster->frames);
}

bool mw_roster_join(mw_roster *roster, uint32_t id, mw_bytes name, mw_peer *peer) {
    mw_player *player = mw_roster_set(roster, id, name, true);
    if (!player) return false;
    player->peer = peer;
    peer->player = id;

    size_t cursor = 0;
    for (const mw_player *other; (other = mw_map_next(&roster->players, &cursor));) {
        if (other->mentioned && !other->online) write_player(&roster->frames, other, MW_ABSENT, mw_bytes_of(""));
    }
    for (size_t i = 0; i + 1 < roster->online.count; i++) {
        write_player(&roster->frames, roster->online.items[i], MW_PRESENT, mw_bytes_of(""));
        if (roster->online.items[i]->shared_ping_ms) write_ping(&roster->frames, roster->online.items[i]);
    }
    send_frames(roster, peer);
    mw_buf_clear(&roster->frames);

    write_player(&roster->frames, player, MW_JOINED, mw_bytes_of(""));
    share_frames(roster);
    return true;
}

void mw_roster_leave(mw_roster *roster, mw_player *player, mw_bytes why) {
    unlist(roster, player);
    player->online = false;
    player->peer->player = 0;
    player->peer = NULL;
    player->ping_ms = player->shared_ping_ms = 0;
    write_player(&roster->frames, player, MW_LEFT, why);
    share_frames(roster);
}

void mw_roster_mention(mw_roster *roster, uint64_t id) {
    mw_player *player = mw_roster_player(roster, id);
    if (!player || player->mentioned) return;
    player->mentioned = true;
    if (player->online) return;
    write_player(&roster->frames, player, MW_ABSENT, mw_bytes_of(""));
    share_frames(roster);
}

void mw_roster_share_pings(mw_roster *roster) {
    for (size_t i = 0; i < roster->online.count; i++) {
        mw_player *player = roster->online.items[i];
        if (player->peer->conn) player->ping_ms = player->peer->conn->round_trip_ms;
    }
    if (roster->ping_pauses < MOST_PAUSES && roster->ping_pauses++ < roster->online.count / PLAYERS_PER_PAUSE) return;
    roster->ping_pauses = 0;
    size_t shared = 0;
    for (size_t i = 0; i < roster->online.count && shared < PINGS_PER_ROUND; i++) {
        mw_player *player = roster->online.items[roster->next_ping++ % roster->online.count];
        uint32_t slack_ms = PING_SLACK_MS + player->shared_ping_ms / 8;
        if (player->ping_ms <= player->shared_ping_ms + slack_ms &&
            player->ping_ms + slack_ms >= player->shared_ping_ms)
            continue;
        player->shared_ping_ms = player->ping_ms;
        write_ping(&roster->frames, player);
        shared++;
    }
    if (shared) share_frames(roster);
}
