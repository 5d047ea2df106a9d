/* What a gateway and each of its sessions hold. gateway.h says what they are. */
#pragma once

#include <sys/epoll.h>

#include "base/map.h"
#include "base/vec.h"
#include "gateway/data_channel.h"
#include "gateway/gateway.h"
#include "gateway/websocket.h"

#define MW_ICE_PASSWORD_BYTES 32 /* in hex digits */

typedef struct mw_gateway mw_gateway;

typedef struct {
    mw_gateway *gateway;
    mw_route route;
    int descriptor;
    mw_websocket *websocket;
    uint32_t lease_ms;   /* that is left */
    uint32_t blocked_ms; /* for which the WebSocket has had something unsent */
    uint32_t ping_ms;    /* since the last */
    bool is_confirmed;   /* ever */
    bool has_unsent;     /* and so is in the gateway's `unsent` */
    bool wants_rtc;      /* the browser has asked for its datagrams on the data channel */

    /* The rest is rtc.c's. */
    char password[MW_ICE_PASSWORD_BYTES + 1];
    mw_route rtc_route; /* zeros until the first authentic STUN request; it never changes after that */
    mw_data_channel *channel;
    uint32_t handshake_ms, handshake_datagrams, beat_ms;
} mw_session;

typedef MW_VEC(uint64_t) mw_session_ids;

struct mw_gateway {
    mw_gateway_carrier base;
    mw_map sessions; /* by id */
    uint64_t last_id;
    mw_session_ids ended;  /* those whose descriptors the user has yet to close */
    mw_session_ids unsent; /* those that the next flush must write to */
    uint64_t tended_ns;

    int epoll; /* has the WebSockets, by their sessions' ids, and the UDP sockets as 0 */
    MW_VEC(struct epoll_event) ready;
    size_t next_ready, udp_left; /* of this poll */
    bool is_polling;
    mw_buf inbox; /* datagrams that were read, each an mw_route and a blob */
    size_t inbox_read;

    /* The rest is rtc.c's. */
    mw_carrier *udp; /* NULL without WebRTC */
    SSL_CTX *identity;
    uint8_t fingerprint[MW_FINGERPRINT_BYTES];
    mw_map by_rtc_route; /* sessions, by a hash of that */
    uint8_t hash_key[16];
    size_t handshakes; /* of data channels, in progress */
};
