/* Checks the form of a datagram before ENet parses it. ENet bounds the payload that waits for a peer, but not what it
 * allocates besides: a record for each empty packet or acknowledgement, and 128 KiB for one fragment that claims to be
 * one of a million. Nor does it check that fragments cover their packet, and a gap would hold whatever the heap held.
 */
#pragma once

#include "wire/bytes.h"

#define MW_MIN_PACKET_BYTES 16 /* a seal's tag */
#define MW_MTU 1200            /* ENet's default of 1,392 fails on some VPNs */

typedef struct {
    bool connects;         /* it asks for a new connection, with `connect_id` */
    uint32_t connect_id;   /* the same in each repeat of that request */
    size_t slot;           /* otherwise, the peer id that it is addressed to */
    size_t largest_packet; /* that it holds, or holds a fragment of */
    size_t stride;         /* at which its fragments' packets were cut, or 0. With one stride they leave no gap */
    uint64_t tag;          /* set by the caller: the connection id in the TAGGED header that it came behind, or 0 */
} mw_screened;

/* Returns false if no Moonwire would send the datagram. */
bool mw_screen_datagram(mw_bytes datagram, mw_screened *found);
