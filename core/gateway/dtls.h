/* The server's end of DTLS, through OpenSSL. WebRTC insists on it, but nothing here relies on it: Noise runs inside. So
 * the certificate is made at the start, and the browser's is not asked for. No I/O. */
#pragma once

#include <openssl/ssl.h>

#include "wire/bytes.h"

#define MW_FINGERPRINT_BYTES 32

typedef void mw_deliver_fn(void *context, mw_bytes datagram);

/* Fill in the first three, and zero the rest. It must not move. */
typedef struct {
    mw_deliver_fn *send, *deliver; /* are given each record for the other end, and the contents of each from it */
    void *context;
    SSL *ssl;
    mw_bytes incoming;
    uint8_t cookie[16]; /* which the browser must echo before it is sent anything larger than it has sent */
} mw_dtls;

/* Makes what all connections share, and gives the SHA-256 of its certificate. NULL on failure. Free with SSL_CTX_free.
 */
SSL_CTX *mw_dtls_make_identity(uint8_t fingerprint[MW_FINGERPRINT_BYTES]);

/* Each that returns false has ended the connection, which must still be closed. */
bool mw_dtls_open(mw_dtls *self, SSL_CTX *identity);
bool mw_dtls_receive(mw_dtls *self, mw_bytes datagram);
bool mw_dtls_is_open(const mw_dtls *self);
void mw_dtls_send(const mw_dtls *self, mw_bytes data);
/* Sends a flight of the handshake again, if that is due. */
void mw_dtls_tend(const mw_dtls *self);
void mw_dtls_close(mw_dtls *self);
