/* The players that a node knows, one for each account, and the frames that keep clients' copies in
 * step. A client is told of those online, and of any other that state or a message refers to.
 * Accounts themselves stay in the server's trusted VM. */
#pragma once

#include "peer/hub.h"

typedef enum { MW_ABSENT, MW_PRESENT, MW_JOINED, MW_LEFT } mw_presence;

typedef struct {
    uint32_t id;
    char name[MW_MAX_NAME_BYTES + 1];
    uint32_t ping_ms, shared_ping_ms; /* the second is what a server last told its clients */
    bool online;
    bool mentioned; /* something refers to them, so clients need their name even while they are away */
    mw_peer *peer;  /* on a server, while online */
} mw_player;

typedef struct {
    mw_map players;
    MW_VEC(mw_player *) online; /* in the order in which they joined */
    size_t next_ping, ping_pauses;
    mw_buf frames;
} mw_roster;

static inline mw_player *mw_roster_player(const mw_roster *roster, uint64_t id) {
    return mw_map_get(&roster->players, id);
}

/* Records a player's name and whether they are online. NULL when memory or MW_MAX_PLAYERS runs out. */
mw_player *mw_roster_set(mw_roster *roster, uint32_t id, mw_bytes name, bool online);
void mw_roster_free(mw_roster *roster);

/* The server's side. Each tells everyone who is online. */
bool mw_roster_join(mw_roster *roster, uint32_t id, mw_bytes name, mw_peer *peer);
void mw_roster_leave(mw_roster *roster, mw_player *player, mw_bytes why);
void mw_roster_mention(mw_roster *roster, uint64_t id);
/* Once a second: reports the next few pings that have changed, in turn, so that the cost does not grow with the square
 * of the players. */
void mw_roster_share_pings(mw_roster *roster);
