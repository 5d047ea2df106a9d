/* UDP sockets that never block. They move datagrams in bundles, since entering the kernel is a fifth of what one
 * datagram costs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MW_IP_BYTES 16
#define MW_IPV4_PREFIX 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF
#define MW_SOCKET_DATAGRAM_BYTES 1504 /* a longer datagram arrives cut to this */

/* An IPv6 address, or an IPv4 address after MW_IPV4_PREFIX. It has no padding, so memcmp can compare two. */
typedef struct {
    uint8_t ip[MW_IP_BYTES];
    uint32_t zone; /* the interface of a link-local address, or 0 */
    uint32_t port;
} mw_address;

static inline bool mw_is_ipv4(const mw_address *address) {
    return memcmp(address->ip, (uint8_t[]){MW_IPV4_PREFIX}, MW_IP_BYTES - 4) == 0;
}

/* Whether this is 0.0.0.0 or ::, which stand for every address of the machine. */
static inline bool mw_is_wildcard(const mw_address *address) {
    size_t start = mw_is_ipv4(address) ? MW_IP_BYTES - 4 : 0;
    return memcmp(address->ip + start, (uint8_t[MW_IP_BYTES]){0}, MW_IP_BYTES - start) == 0;
}

/* The two ends of a datagram. Only a socket that listens on a wildcard address fills in `local`. Zeros there let the
 * system choose. */
typedef struct {
    mw_address remote;
    uint8_t local[MW_IP_BYTES];
} mw_endpoints;

typedef struct mw_socket mw_socket;

/* Binds a socket for this address's family alone. A port of 0 is replaced with a free one.
 * On failure it returns NULL, and `errno` says why. */
mw_socket *mw_socket_open(mw_address *local, bool listens);
/* Sends what is queued first. NULL is ignored. */
void mw_socket_close(mw_socket *self);
/* Returns the next datagram, which is writable and valid until the next call, or NULL if none is waiting. */
uint8_t *mw_socket_receive(mw_socket *self, mw_endpoints *from, size_t *size);
/* Queues a datagram until the next flush, or until the bundle is full. One that the system refuses is lost. */
void mw_socket_send(mw_socket *self, const mw_endpoints *to, const uint8_t *data, size_t size);
void mw_socket_flush(mw_socket *self);
/* How many small datagrams can safely wait in the system's receive buffer. */
size_t mw_socket_capacity(const mw_socket *self);
/* The address from which a datagram to `remote` would leave, or zeros if there is no way there. */
mw_address mw_socket_source(const mw_socket *self, const mw_address *remote);
/* For an event loop to wait on. */
intptr_t mw_socket_descriptor(const mw_socket *self);

/* Reads a `struct sockaddr` of either family. */
mw_address mw_address_from_system(const void *system);
