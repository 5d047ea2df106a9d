/* Out-of-band datagrams share a route with ENet's, but never reach ENet. Their mark has ENet's flag for compression,
 * which Moonwire never uses. None is encrypted, and numbers are big-endian.
 * docs/reference/protocol.md says who sends which. */
#pragma once

#include "link/link.h"

#define MW_OOB_MARK 0xFF, 0xFF, 'M', 'W'
#define MW_ROOM_BYTES 16 /* a server's room is the start of its key */

typedef enum {
    MW_OOB_QUERY = 1, /* mw_query, for a server's listing */
    MW_OOB_PAGE,      /* mw_page */
    MW_OOB_LIST,      /* mw_query, for a relay's list of rooms */

    MW_OOB_CHALLENGE, /* from here on, mw_relay_message */
    MW_OOB_OPEN,
    MW_OOB_OPENED,
    MW_OOB_CALL,
    MW_OOB_RING,
    MW_OOB_ANSWER,
    MW_OOB_MATCHED,

    MW_OOB_PUNCH,          /* the header alone */
    MW_OOB_PUNCHED,        /* the header alone */
    MW_OOB_RELAYED,        /* the header, and then a datagram of ENet's */
    MW_OOB_PATH_CHALLENGE, /* the header alone */
    MW_OOB_PATH_RESPONSE,  /* mw_path_response */
    MW_OOB_TAGGED,         /* the header, whose token is a connection's id, and then a datagram of ENet's */
    MW_OOB_RESET,          /* mw_reset */
    MW_OOB_SITE,           /* mw_query, for the URL of a relay's page for browsers */
} mw_oob_kind;

typedef struct {
    uint8_t mark[4], kind;
    uint8_t token[8]; /* random, and repeated by the answer, so that nobody who is off the path can forge one */
} mw_oob_header;

/* Padded to the size of the largest answer that is wanted. */
typedef struct {
    mw_oob_header header;
    uint8_t offset[2];
    uint8_t room[MW_ROOM_BYTES]; /* zeros for any server */
} mw_query;

/* Followed by that part of the listing. */
typedef struct {
    mw_oob_header header;
    uint8_t offset[2], size[2];
    uint8_t edition[4]; /* changes whenever the listing does */
} mw_page;

typedef struct {
    uint8_t ip[MW_IP_BYTES], port[2]; /* zeros for none */
} mw_packed_address;

enum { MW_ROOM_UNLISTED, MW_ROOM_LISTED, MW_ROOM_CLOSING };           /* the flag of an OPEN */
enum { MW_RELAY_YES, MW_RELAY_WAIT, MW_RELAY_ABSENT, MW_RELAY_FULL }; /* of an OPENED, an ANSWER or a MATCHED */

/* All kinds have this one size, so no answer is larger than its question. Fields that a kind does not use are zeros. */
typedef struct {
    mw_oob_header header;
    uint8_t flag;
    uint8_t cookie[16]; /* from a CHALLENGE: shows that the sender receives at its address */
    uint8_t key[MW_KEY_BYTES];
    uint8_t proof[16];                 /* that the sender has the key's secret half */
    uint8_t subject[MW_ROOM_BYTES];    /* the room of a CALL; the call's token in a RING or an ANSWER */
    mw_packed_address outside, inside; /* where an end is: as the relay sees it, and on its own network */
} mw_relay_message;

typedef struct {
    mw_oob_header header;
    uint8_t slot[2];   /* the peer id that the server's ENet gave the client */
    uint8_t proof[32]; /* HMAC-SHA-256 of the token, keyed with the connection's path key */
} mw_path_response;

typedef struct {
    uint8_t mark[4], kind;
    uint8_t token[16];
} mw_reset;

/* Returns the header of an out-of-band datagram, or NULL for any other datagram. */
static inline const mw_oob_header *mw_oob_header_of(const uint8_t *data, size_t size) {
    bool is_marked = size >= sizeof(mw_oob_header) && memcmp(data, (uint8_t[]){MW_OOB_MARK}, 4) == 0;
    return is_marked ? (const mw_oob_header *)data : NULL;
}

/* Tokens are opaque. Reading one as a number only makes it easy to keep and compare. */
static inline mw_oob_header mw_oob_make_header(mw_oob_kind kind, uint64_t token) {
    mw_oob_header header = {{MW_OOB_MARK}, (uint8_t)kind};
    mw_store_u64(header.token, token);
    return header;
}

static inline void mw_store_big_endian(uint8_t *out, size_t size, size_t number) {
    for (; size; number >>= 8) out[--size] = (uint8_t)number;
}

static inline uint16_t mw_load_big_endian_16(const uint8_t *bytes) {
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static inline mw_address mw_unpack_address(const mw_packed_address *packed) {
    mw_address address = {.port = mw_load_big_endian_16(packed->port)};
    memcpy(address.ip, packed->ip, MW_IP_BYTES);
    return address;
}
