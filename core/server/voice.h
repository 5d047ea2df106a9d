/* Forwards voice frames (wire/voice.h) from each speaker to the listeners whom the mods chose.
 *
 * A frame is never decoded, and never waits for the tick. The frames that one update has for a listener share a packet,
 * because sealing and sending cost far more for each packet than for each byte. */
#pragma once

#include "peer/roster.h"
#include "world/world.h"

/* Whom one mod lets hear one speaker. A listener is reached if any of the speaker's routes reaches them. */
typedef enum { MW_ROUTE_NOBODY, MW_ROUTE_EVERYONE, MW_ROUTE_RADIUS, MW_ROUTE_LIST, MW_ROUTE_ROOM } mw_voice_route_kind;

typedef struct {
    uint32_t mod; /* its slot */
    mw_voice_route_kind kind;
    double radius;
    mw_buf list;   /* player ids, as uints */
    bool silences; /* the mod has silenced the speaker, which overrides every route */
} mw_voice_route;

/* One of the places that a listener has for the speakers whom they hear at once. */
typedef struct {
    uint32_t speaker;
    uint64_t until_ns;
} mw_voice_place;

/* What the server keeps for a player who speaks, listens or has a route. It lasts as long as their peer. */
typedef struct mw_voice_member {
    mw_peer *peer;

    MW_VEC(mw_voice_route) routes; /* at most one for each mod */
    mw_bucket frames, bytes;
    uint64_t speaking_until_ns;
    bool is_announced; /* the mods were last told that they are speaking */

    bool is_listening;
    MW_VEC(uint32_t) blocked; /* the speakers whom they do not want */
    mw_voice_place places[MW_MAX_VOICES_PER_LISTENER];
    uint64_t last_frame; /* the number of the last frame that they were offered, since routes may overlap */
    mw_buf packet;       /* the frames that wait for the end of this update */
} mw_voice_member;

/* A copy of a listener's place in the world, so that a frame's search for those in range reads one array. */
typedef struct {
    mw_voice_member *member;
    uint64_t room;
    mw_point at; /* not a number if they have no focus */
} mw_voice_listener;

typedef enum {
    MW_VOICE_OVERSIZED,
    MW_VOICE_MALFORMED,
    MW_VOICE_OVER_RATE,
    MW_VOICE_SILENCED,
    MW_VOICE_CROWDED, /* counted for each listener who had no free place */
    MW_VOICE_DROP_COUNT,
} mw_voice_drop;

/* Zero it, then set `hub`, `roster` and `world`. */
typedef struct {
    mw_hub *hub;
    const mw_roster *roster;
    const mw_world *world;
    MW_VEC(mw_voice_member *) members;
    MW_VEC(mw_voice_member *) waiting;   /* those with a packet to send. It has room for all members */
    MW_VEC(mw_voice_listener) listeners; /* likewise. They are sorted by room */
    bool are_listeners_current;          /* false when `listeners` must be gathered again */
    uint64_t player_moves;               /* the world's count when they were gathered */
    bool has_speakers;                   /* some member is speaking, or is announced as speaking */
    size_t open_routes;                  /* how many are not MW_ROUTE_NOBODY */
    uint64_t route_changes;              /* counts each change to a route or a silence */
    uint64_t forwarded_ns;               /* when a frame last reached anybody; 0 if none has */
    uint64_t frames_in, frames_out, dropped[MW_VOICE_DROP_COUNT];
} mw_voice;

/* Handles a player's packet. One that is bad is dropped and counted, and the connection goes on. */
void mw_voice_receive(mw_voice *voice, mw_peer *peer, mw_bytes packet);
/* Sends each listener the frames that were received for them. It is due in each update. */
void mw_voice_flush(mw_voice *voice);
/* How long the server may sleep before it looks for frames; 0 if voice sets no bound. */
uint64_t mw_voice_poll_ns(const mw_voice *voice);

/* At each tick: calls `tell` for each player who has begun or stopped speaking, and has the focuses read again. */
typedef void mw_speaking_fn(void *context, uint32_t player, bool is_speaking);
void mw_voice_tick(mw_voice *voice, mw_speaking_fn *tell, void *context);

/* These two find or make their result. If memory runs out they close the peer and return NULL, since carrying on with
 * an outdated route could let the wrong player hear. A route is valid until the next is made for that peer. */
mw_voice_member *mw_voice_member_of(mw_voice *voice, mw_peer *peer);
mw_voice_route *mw_voice_route_of(mw_voice *voice, mw_peer *peer, uint32_t mod);

/* False if the list cannot be copied, which leaves the route reaching nobody. */
bool mw_voice_set_route(mw_voice *voice, mw_voice_route *route, mw_voice_route_kind kind, double radius, mw_bytes list);
/* Removes every route and silence of a mod. */
void mw_voice_lift(mw_voice *voice, uint32_t mod);
/* The peer is about to be freed. */
void mw_voice_forget(mw_voice *voice, mw_peer *peer);
void mw_voice_free(mw_voice *voice);
