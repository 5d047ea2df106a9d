#include "peer/roster.h"

#include <stdlib.h>
#include <string.h>

#define PINGS_PER_ROUND 128
#define PLAYERS_PER_PAUSE \
    32 /* sharing pings costs everyone a reliable batch, so a crowd waits longer between rounds \
        */
#define MOST_PAUSES 4
#define PLAYERS_PER_NEWS_TICK 32 /* the news waits a tick for each so many players */
#define PING_SLACK_MS 4          /* a change within this and an eighth is not worth a reliable batch to everyone */

static void unlist(mw_roster *roster, const mw_player *player) {
    size_t kept = 0;
    for (size_t i = 0; i < roster->online.count; i++) {
        if (roster->online.items[i] != player) roster->online.items[kept++] = roster->online.items[i];
    }
    roster->online.count = kept;
}

/* Records a player's name and whether they are online. NULL if either is invalid, or memory runs out. */
static mw_player *set_player(mw_roster *roster, uint32_t id, mw_bytes name, bool online) {
    if (id == 0 || name.size > MW_MAX_NAME_BYTES || !MW_RESERVE(roster->online, roster->online.count + 1)) return NULL;
    mw_player *player = mw_roster_player(roster, id);
    if (!player) {
        player = calloc(1, sizeof *player);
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
    player->ping_ms = 0;
    return player;
}

/* A full roster ignores further absent players, so that no world is too large to join. It keeps as much room again for
 * those who come online. */
bool mw_roster_apply(mw_roster *roster, uint32_t id, mw_bytes name, mw_presence presence) {
    size_t most = presence == MW_ABSENT ? MW_MAX_CLIENT_ROSTER : 2 * MW_MAX_CLIENT_ROSTER;
    if (roster->players.count >= most && !mw_roster_player(roster, id)) return presence == MW_ABSENT;
    return set_player(roster, id, name, presence == MW_PRESENT || presence == MW_JOINED) != NULL;
}

void mw_roster_forget_online(mw_roster *roster) {
    while (roster->online.count) roster->online.items[--roster->online.count]->online = false;
}

const char *mw_roster_name(const mw_roster *roster, uint64_t id) {
    const mw_player *player = mw_roster_player(roster, id);
    if (player) return player->name;
    return mw_roster_has(roster, id) ? roster->find_name(roster->find_name_context, (uint32_t)id) : "";
}

void mw_roster_free(mw_roster *roster) {
    size_t cursor = 0;
    for (mw_player *player; (player = mw_map_next(&roster->players, &cursor));) free(player);
    mw_map_free(&roster->players);
    free(roster->online.items);
    free(roster->free_slots.items);
    mw_buf_free(&roster->present);
    mw_buf_free(&roster->news);
    mw_buf_free(&roster->frames);
}

static void write_player(mw_buf *out, uint32_t id, const char *name, mw_presence presence, mw_bytes why) {
    mw_write_byte(out, MW_FRAME_PLAYER);
    mw_write_uint(out, id);
    mw_write_uint(out, presence);
    mw_write_blob(out, mw_bytes_of(name));
    mw_write_blob(out, why);
}

static void write_ping(mw_buf *out, const mw_player *player) {
    mw_write_byte(out, MW_FRAME_PING);
    mw_write_uint(out, player->id);
    mw_write_uint(out, player->shared_ping_ms);
}

static void send_frames(mw_peer *peer, const mw_buf *frames) {
    if (frames->failed) mw_peer_close_for_memory(peer);
    else mw_peer_queue_preface(peer, mw_buf_bytes(frames));
}

/* A peer that cannot be given the news is sent nothing more, since that might mention a player whom it lacks. */
static void catch_up(const mw_roster *roster, mw_player *player) {
    const mw_buf *news = &roster->news;
    if (news->failed) {
        mw_peer_close_for_memory(player->peer);
        mw_peer_retract(player->peer);
    } else if (player->news_read < news->size) {
        mw_peer_queue_preface(player->peer, (mw_bytes){news->data + player->news_read, news->size - player->news_read});
    }
    player->news_read = news->size;
}

void mw_roster_catch_up(const mw_roster *roster, mw_peer *peer) {
    mw_player *player = roster->news.size || roster->news.failed ? mw_roster_player(roster, peer->player) : NULL;
    if (player) catch_up(roster, player);
}

static void share_news(mw_roster *roster) {
    for (size_t i = 0; i < roster->online.count; i++) {
        mw_player *player = roster->online.items[i];
        catch_up(roster, player);
        player->news_read = player->news_joined = 0;
    }
    mw_buf_clear(&roster->news);
    roster->news_ticks = 0;
}

void mw_roster_share_news(mw_roster *roster, uint32_t tick_hz) {
    if (!roster->news.size && !roster->news.failed) return;
    roster->news_ticks++;
    if (roster->news_ticks >= tick_hz || roster->news_ticks >= roster->online.count / PLAYERS_PER_NEWS_TICK)
        share_news(roster);
}

/* Sends the newest player all the others. The frames are kept for the next joiner, until somebody leaves or a ping
 * changes. */
static void send_present(mw_roster *roster, const mw_player *newest) {
    mw_buf *present = &roster->present;
    if (!present->size || present->failed) {
        mw_buf_clear(present);
        for (size_t i = 0; i + 1 < roster->online.count; i++) {
            const mw_player *other = roster->online.items[i];
            write_player(present, other->id, other->name, MW_PRESENT, mw_bytes_of(""));
            if (other->shared_ping_ms) write_ping(present, other);
        }
    }
    send_frames(newest->peer, present);
    write_player(present, newest->id, newest->name, MW_PRESENT, mw_bytes_of(""));
}

bool mw_roster_join(mw_roster *roster, uint32_t id, mw_bytes name, mw_peer *peer) {
    if (!MW_RESERVE(roster->free_slots, roster->online.count + 1)) return false; /* so that leaving cannot fail */
    mw_player *player = set_player(roster, id, name, true);
    if (!player) return false;
    player->slot = roster->free_slots.count ? roster->free_slots.items[--roster->free_slots.count]
                                            : (uint32_t)roster->online.count;
    player->peer = peer;
    peer->player = id;
    send_present(roster, player);
    player->news_read = roster->news.size;
    write_player(&roster->news, id, player->name, MW_JOINED, mw_bytes_of(""));
    player->news_joined = roster->news.size;
    return true;
}

void mw_roster_leave(mw_roster *roster, mw_player *player, mw_bytes why) {
    catch_up(roster, player); /* their last answers may mention somebody new */
    unlist(roster, player);
    mw_map_remove(&roster->players, player->id);
    roster->free_slots.items[roster->free_slots.count++] = player->slot;
    player->peer->player = 0;
    mw_buf_clear(&roster->present);
    if (why.size) write_player(&roster->news, player->id, player->name, MW_LEFT, why);
    free(player);
}

typedef struct {
    const mw_roster *roster;
    mw_peer *peer;
    mw_buf *out;
    bool found;
} introduction;

/* Sending a name twice does no harm. So the record of who was sent may be emptied when it is full, and may lack an
 * entry for which there was no memory. */
static void introduce(void *context, mw_ref ref) {
    introduction *work = context;
    const mw_roster *roster = work->roster;
    mw_map *introduced = &work->peer->introduced;
    if (ref.tag != MW_TAG_PLAYER || !mw_roster_has(roster, ref.id)) return;
    const mw_player *online = mw_roster_player(roster, ref.id);
    if (online) {
        const mw_player *reader = online->news_joined ? mw_roster_player(roster, work->peer->player) : NULL;
        work->found = work->found || (reader && reader->news_read < online->news_joined);
        return;
    }
    work->found = true;
    if (mw_map_get(introduced, ref.id)) return;
    const char *name = mw_roster_name(roster, ref.id);
    if (!name) work->out->failed = true;
    else write_player(work->out, (uint32_t)ref.id, name, MW_ABSENT, mw_bytes_of(""));
    if (introduced->count == MW_MAX_INTRODUCED) mw_map_free(introduced);
    mw_map_put(introduced, ref.id, work->peer);
}

bool mw_roster_introduce(const mw_roster *roster, mw_peer *peer, const mw_type *type, mw_bytes value, mw_buf *out) {
    introduction work = {roster, peer, out, false};
    mw_reader reader = mw_reader_of(value);
    mw_type_check(type, &reader, &(mw_ref_visitor){introduce, &work});
    return work.found;
}

bool mw_roster_introduce_message(mw_roster *roster, mw_peer *peer, const mw_type *type, mw_bytes fields) {
    if (!type || !type->mentions || !mw_roster_introduce(roster, peer, type, fields, &roster->frames)) return false;
    mw_roster_catch_up(roster, peer);
    send_frames(peer, &roster->frames);
    mw_buf_clear(&roster->frames);
    return true;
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
        write_ping(&roster->news, player);
        shared++;
    }
    if (!shared) return;
    mw_buf_clear(&roster->present);
    share_news(roster);
}
