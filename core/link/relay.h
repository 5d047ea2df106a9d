/* A relay brings together two ends that may both be behind a NAT. A host keeps a room open there, and a guest calls
 * that room. The relay tells each the other's address, and they try to punch a hole. If that fails, the relay forwards
 * their datagrams. This is what both ends share; the relay itself is lua/moonwire/program/net/relay.lua. */
#pragma once

#include "link/noise.h"
#include "link/out_of_band.h"
#include "link/route.h"

#define MW_RELAY_RESEND_NS (250 * MW_NS_PER_MS)

/* A carrier that adds a relay's routes to those of another carrier. */
typedef struct {
    mw_carrier carrier;
    mw_carrier *inner;
    mw_route server; /* the first of the relay's addresses to answer; zeros until then */
} mw_relay_carrier;

/* Takes `inner`, which may be NULL, even on failure. On failure it returns NULL, and `errno` says why. */
mw_carrier *mw_relay_carrier_open(mw_carrier *inner);

/* One end's exchange with the relay. */
typedef struct {
    mw_relay_carrier *carrier;
    const mw_keypair *identity;
    mw_name name;
    mw_lookup *lookup; /* while one runs; the owner frees it */
    mw_addresses addresses;
    mw_relay_message request; /* an OPEN or a CALL */
    uint64_t due_ns;          /* when that may next be sent */
} mw_relay;

/* Prepares a request with a new token, and starts to look up the name. False means out of memory. */
bool mw_relay_start(mw_relay *relay, mw_carrier *carrier, const mw_name *name, mw_oob_kind kind,
                    const mw_keypair *identity);
/* Sends the request if it is due, to every address of the relay until one has answered. Returns whether it was due. */
bool mw_relay_request(mw_relay *relay, uint64_t now_ns);
/* Returns the message in a datagram, if it is the relay's answer to this end. A challenge has been dealt with. */
const mw_relay_message *mw_relay_read(mw_relay *relay, const mw_datagram *datagram);

/* An attempt to punch a hole to the other end of one call. */
typedef struct {
    uint64_t call, started_ns, due_ns; /* `started_ns` is 0 until it starts */
    mw_address candidates[3];          /* where the other end may be: outside, inside, and where it punched from */
} mw_punch;

/* Starts with the addresses in a RING or a MATCHED. */
void mw_punch_start(mw_punch *punch, uint64_t call, const mw_relay_message *message, uint64_t now_ns);
bool mw_is_punching(const mw_punch *punch, uint64_t now_ns);
/* Punches ten times a second, for MW_PUNCH_MS. */
void mw_punch_tend(mw_punch *punch, mw_carrier *carrier, uint64_t now_ns);
/* Sends one PUNCH, or the PUNCHED with which a host answers one. */
void mw_punch_send(const mw_punch *punch, mw_oob_kind kind, mw_carrier *carrier, const mw_route *to);
