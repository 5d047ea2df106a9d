/* The part of STUN (RFC 8489) that an ICE-lite agent needs: it answers binding requests, and sends none. No I/O. */
#pragma once

#include "os/socket.h"
#include "wire/bytes.h"

#define MW_STUN_ANSWER_BYTES 76

typedef struct {
    mw_bytes message;    /* up to the attribute MESSAGE-INTEGRITY */
    mw_bytes local_name; /* the part of USERNAME that names this end */
    const uint8_t *mac;
} mw_stun_request;

/* False unless the datagram is a well-formed binding request with a name and a MAC. The result points into it. */
bool mw_stun_read(mw_bytes datagram, mw_stun_request *request);
/* Whether its sender has this password. */
bool mw_stun_is_authentic(const mw_stun_request *request, const char *password);
/* Writes the answer that tells the sender their address, and returns its size. */
size_t mw_stun_answer(const mw_stun_request *request, const mw_address *sender, const char *password,
                      uint8_t answer[MW_STUN_ANSWER_BYTES]);
