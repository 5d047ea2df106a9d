/* The players that a node knows, and the frames that keep clients' copies in step.
 *
 * A server's roster holds only the players who are online. Its other accounts stay in the database, and since their ids
 * run from 1 with no gaps, a count says which exist. A client's roster holds everyone that it has been told of: those
 * who are or were online, and each absent player whom something that it was sent has mentioned. */
#pragma once

#include "peer/hub.h"

typedef enum { MW_ABSENT, MW_PRESENT, MW_JOINED, MW_LEFT } mw_presence;

typedef struct {
    uint32_t id;
    uint32_t slot; /* on a server: a small number from 1 that no other online player has, for indexing arrays */
    uint32_t ping_ms, shared_ping_ms; /* the second is what a server last told its clients */
    mw_peer *peer;                    /* on a server */
    size_t news_read;   /* on a server: how much of the roster's `news` is in their preface, or was sent */
    size_t news_joined; /* on a server: where their own arrival ends in `news`; 0 once all were sent it */
    bool online;
    char name[MW_MAX_NAME_BYTES + 1];
} mw_player;

/* Returns the name of an account, valid until the next call, or NULL if memory ran out. */
typedef const char *mw_find_name_fn(void *context, uint32_t id);

typedef struct {
    mw_map players;
    MW_VEC(mw_player *) online; /* in the order in which they joined */

    /* The rest is a server's. */
    uint32_t accounts; /* how many there are */
    mw_find_name_fn *find_name;
    void *find_name_context;
    MW_VEC(uint32_t) free_slots;
    size_t next_ping, ping_pauses;
    mw_buf present;      /* the frames that tell a joiner who is online; empty while they must be written afresh */
    mw_buf news;         /* the joins, leaves and pings that some client has yet to be sent */
    uint32_t news_ticks; /* how long the oldest has waited */
    mw_buf frames;       /* scratch */
} mw_roster;

/* On a server this finds only a player who is online. */
static inline mw_player *mw_roster_player(const mw_roster *roster, uint64_t id) {
    return mw_map_get(&roster->players, id);
}

/* Whether this side knows of the player, online or not. It reads nothing from the disk. */
static inline bool mw_roster_has(const mw_roster *roster, uint64_t id) {
    return (id && id <= roster->accounts) || mw_roster_player(roster, id);
}

/* The player's name, valid until the next call. It is empty for an unknown player, and NULL if memory ran out. */
const char *mw_roster_name(const mw_roster *roster, uint64_t id);
/* The client's side: applies a PLAYER frame. False if the frame is invalid or memory runs out. */
bool mw_roster_apply(mw_roster *roster, uint32_t id, mw_bytes name, mw_presence presence);
/* The client's side: counts everybody as absent, before a new connection says who is online. */
void mw_roster_forget_online(mw_roster *roster);
void mw_roster_free(mw_roster *roster);

/* The server's side. Both add to the news, except for a leave without a reason. Leaving frees the player. */
bool mw_roster_join(mw_roster *roster, uint32_t id, mw_bytes name, mw_peer *peer);
void mw_roster_leave(mw_roster *roster, mw_player *player, mw_bytes why);
/* Moves the news that the peer lacks to its preface. It comes before any batch is written for the peer. */
void mw_roster_catch_up(const mw_roster *roster, mw_peer *peer);
/* At each tick: gives everyone the news, if it is due. That costs a batch for each, so in a crowd the news gathers for
 * up to a second. Otherwise each tick in which somebody joins would cost as much as there are players. */
void mw_roster_share_news(mw_roster *roster, uint32_t tick_hz);
/* Writes a PLAYER frame to `out` for each absent player in `value` whom the peer has not been sent yet. The caller must
 * send `out` ahead of the value, and after what is in the peer's preface. Returns whether the value has a player who is
 * absent, or whose arrival is news to the peer. */
bool mw_roster_introduce(const mw_roster *roster, mw_peer *peer, const mw_type *type, mw_bytes value, mw_buf *out);
/* Does that for a message or a reply, by way of the peer's preface. `type` may be NULL. */
bool mw_roster_introduce_message(mw_roster *roster, mw_peer *peer, const mw_type *type, mw_bytes fields);
/* Once a second: reports the next few pings that have changed, in turn, so that the cost does not grow with the square
 * of the players. */
void mw_roster_share_pings(mw_roster *roster);
