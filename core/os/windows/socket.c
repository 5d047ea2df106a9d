/* Windows has no call that moves a bundle of datagrams, so each is sent at once. */
#include "os/socket.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "os/system_address.h"
#include "os/windows/system.h"

#include <mswsock.h> /* it must follow the other headers for sockets */

#define BUFFERED_BYTES 2048 /* generous, for a small datagram and its bookkeeping */
#define MAX_STALE_ERRORS 64
_Static_assert(IP_PKTINFO == IPV6_PKTINFO, "write_local takes one for both");

typedef union {
    WSACMSGHDR header;
    char bytes[WSA_CMSG_SPACE(sizeof(IN6_PKTINFO))];
} control;

struct mw_socket {
    SOCKET handle;
    uint32_t port;
    LPFN_WSARECVMSG receive;
    uint8_t data[MW_SOCKET_DATAGRAM_BYTES];
};

void mw_sockets_start(void) {
    static atomic_bool is_started;
    if (!is_started) is_started = WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}) == 0;
}

intptr_t mw_system_socket(int family, int type, int protocol) {
    mw_sockets_start();
    return (intptr_t)WSASocketW(family, type, protocol, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

static void set_option(SOCKET handle, int level, int name, int value) {
    (void)setsockopt(handle, level, name, (const char *)&value, sizeof value);
}

static mw_address local_address(SOCKET handle) {
    mw_system_address own = {0};
    (void)getsockname(handle, &own.any, &(int){sizeof own});
    return mw_address_from_system(&own);
}

/* Without SO_EXCLUSIVEADDRUSE, another program could bind the same port and take its datagrams. */
static bool configure(mw_socket *self, const mw_address *local, bool listens) {
    SOCKET handle = self->handle;
    set_option(handle, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, true);
    set_option(handle, SOL_SOCKET, SO_RCVBUF, MW_RECEIVE_BUFFER_BYTES);
    set_option(handle, SOL_SOCKET, SO_SNDBUF, MW_SEND_BUFFER_BYTES);
    set_option(handle, SOL_SOCKET, SO_BROADCAST, listens);
    bool wants_local = listens && mw_is_wildcard(local);
    if (mw_is_ipv4(local)) {
        set_option(handle, IPPROTO_IP, IP_PKTINFO, wants_local);
    } else {
        set_option(handle, IPPROTO_IPV6, IPV6_PKTINFO, wants_local);
        set_option(handle, IPPROTO_IPV6, IPV6_V6ONLY, true);
    }
    DWORD size;
    GUID wanted = WSAID_WSARECVMSG;
    (void)WSAIoctl(handle, SIO_UDP_CONNRESET, &(BOOL){false}, sizeof(BOOL), NULL, 0, &size, NULL, NULL);
    return ioctlsocket(handle, (long)FIONBIO, &(u_long){true}) == 0 &&
           WSAIoctl(handle, SIO_GET_EXTENSION_FUNCTION_POINTER, &wanted, sizeof wanted, &self->receive,
                    sizeof self->receive, &size, NULL, NULL) == 0;
}

mw_socket *mw_socket_open(mw_address *local, bool listens) {
    mw_system_address address;
    socklen_t size = mw_address_to_system(local, &address);
    mw_socket *self = malloc(sizeof *self);
    if (!self) return NULL;
    self->handle = (SOCKET)mw_system_socket(address.any.sa_family, SOCK_DGRAM, 0);
    if (!mw_check(self->handle != INVALID_SOCKET && configure(self, local, listens) &&
                  bind(self->handle, &address.any, size) == 0)) {
        mw_socket_close(self);
        return NULL;
    }
    self->port = local->port = local_address(self->handle).port;
    return self;
}

void mw_socket_close(mw_socket *self) {
    if (self && self->handle != INVALID_SOCKET) closesocket(self->handle);
    free(self);
}

/* Finds the address that was called. */
static void read_local(const control *given, uint8_t local[MW_IP_BYTES]) {
    const void *info = WSA_CMSG_DATA(&given->header);
    if (given->header.cmsg_level == IPPROTO_IP) {
        memcpy(local, (uint8_t[]){MW_IPV4_PREFIX}, MW_IPV4_AT);
        memcpy(local + MW_IPV4_AT, &((const IN_PKTINFO *)info)->ipi_addr, 4);
    } else {
        memcpy(local, &((const IN6_PKTINFO *)info)->ipi6_addr, MW_IP_BYTES);
    }
}

/* When a datagram could not be delivered, Windows reports that as the failure of a later receive, although the socket
 * is sound and may have more. `configure` turns most such reports off. */
static bool is_stale(int error) {
    return error == WSAECONNRESET || error == WSAENETRESET;
}

uint8_t *mw_socket_receive(mw_socket *self, mw_endpoints *from, size_t *size) {
    for (int errors = 0; errors < MAX_STALE_ERRORS; errors++) {
        mw_system_address address = {0};
        control given = {0};
        WSABUF part = {sizeof self->data, (char *)self->data};
        WSAMSG message = {&address.any, sizeof address, &part, 1, {sizeof given, given.bytes}};
        DWORD received = 0;
        int error = self->receive(self->handle, &message, &received, NULL, NULL) == 0 ? 0 : WSAGetLastError();
        if (is_stale(error)) continue;
        if (error && error != WSAEMSGSIZE) break;
        *from = (mw_endpoints){mw_address_from_system(&address)};
        if (message.Control.len && given.header.cmsg_len) read_local(&given, from->local);
        *size = error ? sizeof self->data : received;
        return self->data;
    }
    return NULL;
}

/* Asks the system to send from `local`, and returns the size of that request. */
static ULONG write_local(control *request, bool is_ipv4, const uint8_t local[MW_IP_BYTES]) {
    size_t size = is_ipv4 ? sizeof(IN_PKTINFO) : sizeof(IN6_PKTINFO); /* each starts with the address */
    request->header = (WSACMSGHDR){WSA_CMSG_LEN(size), is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6, IP_PKTINFO};
    memcpy(WSA_CMSG_DATA(&request->header), is_ipv4 ? local + MW_IPV4_AT : local, is_ipv4 ? 4 : MW_IP_BYTES);
    return (ULONG)WSA_CMSG_SPACE(size);
}

/* `local` may be the broadcast or multicast address that was called. The system refuses that, and then chooses. */
void mw_socket_send(mw_socket *self, const mw_endpoints *to, const uint8_t *data, size_t size) {
    if (size > MW_SOCKET_DATAGRAM_BYTES) return;
    mw_system_address address;
    socklen_t address_size = mw_address_to_system(&to->remote, &address);
    if (memcmp(to->local, (uint8_t[MW_IP_BYTES]){0}, MW_IP_BYTES) != 0) {
        control request = {.bytes = {0}};
        WSABUF part = {(ULONG)size, (char *)data};
        WSABUF from = {write_local(&request, mw_is_ipv4(&to->remote), to->local), request.bytes};
        if (WSASendMsg(self->handle, &(WSAMSG){&address.any, address_size, &part, 1, from}, 0, &(DWORD){0}, NULL,
                       NULL) == 0)
            return;
    }
    (void)sendto(self->handle, (const char *)data, (int)size, 0, &address.any, address_size);
}

void mw_socket_flush(mw_socket *self) {
    (void)self;
}

size_t mw_socket_capacity(const mw_socket *self) {
    int granted = 0;
    (void)getsockopt(self->handle, SOL_SOCKET, SO_RCVBUF, (char *)&granted, &(int){sizeof granted});
    return (size_t)granted / BUFFERED_BYTES;
}

/* Connecting a UDP socket sends nothing, but makes the system choose the source address. */
mw_address mw_socket_source(const mw_socket *self, const mw_address *remote) {
    mw_system_address address;
    socklen_t size = mw_address_to_system(remote, &address);
    mw_address source = {0};
    SOCKET probe = (SOCKET)mw_system_socket(address.any.sa_family, SOCK_DGRAM, 0);
    if (probe == INVALID_SOCKET) return source;
    if (connect(probe, &address.any, size) == 0) {
        source = local_address(probe);
        source.port = self->port;
    }
    closesocket(probe);
    return source;
}

intptr_t mw_socket_descriptor(const mw_socket *self) {
    return (intptr_t)self->handle;
}
