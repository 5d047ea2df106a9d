#include "os/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/system_address.h"

#define LISTENER_BUNDLE 32
#define CLIENT_BUNDLE 4
#define BUFFERED_BYTES 3328 /* four times what the kernel charges a receive buffer for a small datagram */

/* The memory that one `mmsghdr` points to. */
typedef struct {
    mw_system_address address;
    struct iovec part;
    _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    uint8_t data[MW_SOCKET_DATAGRAM_BYTES];
} buffer;

struct mw_socket {
    int descriptor;
    uint32_t port;
    unsigned bundle, next, received, queued;
    struct mmsghdr in[LISTENER_BUNDLE], out[LISTENER_BUNDLE];
    buffer buffers[]; /* a bundle for `in`, and then one for `out` */
};

void mw_sockets_start(void) {
}

intptr_t mw_system_socket(int family, int type, int protocol) {
    return socket(family, type | SOCK_CLOEXEC, protocol);
}

static void set_option(int descriptor, int level, int name, int value) {
    (void)setsockopt(descriptor, level, name, &value, sizeof value);
}

static mw_address local_address(int descriptor) {
    mw_system_address own = {0};
    (void)getsockname(descriptor, &own.any, &(socklen_t){sizeof own});
    return mw_address_from_system(&own);
}

mw_socket *mw_socket_open(mw_address *local, bool listens) {
    mw_system_address address;
    socklen_t size = mw_address_to_system(local, &address);
    int descriptor = socket(address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return NULL;
    set_option(descriptor, SOL_SOCKET, SO_RCVBUF, MW_RECEIVE_BUFFER_BYTES);
    set_option(descriptor, SOL_SOCKET, SO_SNDBUF, MW_SEND_BUFFER_BYTES);
    set_option(descriptor, SOL_SOCKET, SO_BROADCAST, listens);
    bool wants_local = listens && mw_is_wildcard(local);
    if (mw_is_ipv4(local)) {
        set_option(descriptor, IPPROTO_IP, IP_PKTINFO, wants_local);
    } else {
        set_option(descriptor, IPPROTO_IPV6, IPV6_RECVPKTINFO, wants_local);
        set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, true);
    }
    unsigned bundle = listens ? LISTENER_BUNDLE : CLIENT_BUNDLE;
    mw_socket *self =
        bind(descriptor, &address.any, size) == 0 ? calloc(1, sizeof *self + 2 * sizeof(buffer) * bundle) : NULL;
    if (!self) {
        int failure = errno;
        close(descriptor);
        errno = failure;
        return NULL;
    }
    self->descriptor = descriptor;
    self->bundle = bundle;
    self->port = local->port = local_address(descriptor).port;
    return self;
}

void mw_socket_close(mw_socket *self) {
    if (!self) return;
    mw_socket_flush(self);
    close(self->descriptor);
    free(self);
}

static struct msghdr describe(buffer *item, socklen_t address_size, size_t size, size_t control_size) {
    item->part = (struct iovec){item->data, size};
    return (struct msghdr){.msg_name = &item->address,
                           .msg_namelen = address_size,
                           .msg_iov = &item->part,
                           .msg_iovlen = 1,
                           .msg_control = item->control,
                           .msg_controllen = control_size};
}

/* A bundle that came back part empty held all that the socket had, so asking again at once would waste a call. */
static bool refill(mw_socket *self) {
    bool was_drained = self->received && self->received < self->bundle;
    self->next = self->received = 0;
    if (was_drained) return false;
    for (unsigned i = 0; i < self->bundle; i++) {
        buffer *item = &self->buffers[i];
        self->in[i].msg_hdr = describe(item, sizeof item->address, sizeof item->data, sizeof item->control);
    }
    int count = recvmmsg(self->descriptor, self->in, self->bundle, 0, NULL);
    if (count > 0) self->received = (unsigned)count;
    return count > 0;
}

/* Finds the address to answer from. A broadcast or multicast address cannot be one. */
static void read_local(const struct cmsghdr *control, uint8_t local[MW_IP_BYTES]) {
    const void *info = CMSG_DATA(control);
    if (control->cmsg_level == IPPROTO_IP) {
        memcpy(local, (uint8_t[]){MW_IPV4_PREFIX}, MW_IPV4_AT);
        memcpy(local + MW_IPV4_AT, &((const struct in_pktinfo *)info)->ipi_spec_dst, 4);
    } else if (!IN6_IS_ADDR_MULTICAST(&((const struct in6_pktinfo *)info)->ipi6_addr)) {
        memcpy(local, &((const struct in6_pktinfo *)info)->ipi6_addr, MW_IP_BYTES);
    }
}

uint8_t *mw_socket_receive(mw_socket *self, mw_endpoints *from, size_t *size) {
    if (self->next == self->received && !refill(self)) return NULL;
    const struct mmsghdr *message = &self->in[self->next];
    buffer *item = &self->buffers[self->next++];
    *from = (mw_endpoints){mw_address_from_system(&item->address)};
    const struct cmsghdr *control = CMSG_FIRSTHDR(&message->msg_hdr);
    if (control) read_local(control, from->local);
    *size = message->msg_len;
    return item->data;
}

/* Asks the kernel to send from `local`, and returns the size of that request. */
static size_t write_local(struct cmsghdr *control, bool is_ipv4, const uint8_t local[MW_IP_BYTES]) {
    struct in_pktinfo v4 = {0};
    struct in6_pktinfo v6 = {0};
    memcpy(&v4.ipi_spec_dst, local + MW_IPV4_AT, 4);
    memcpy(&v6.ipi6_addr, local, MW_IP_BYTES);
    size_t size = is_ipv4 ? sizeof v4 : sizeof v6;
    control->cmsg_len = CMSG_LEN(size);
    control->cmsg_level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
    control->cmsg_type = is_ipv4 ? IP_PKTINFO : IPV6_PKTINFO;
    memcpy(CMSG_DATA(control), is_ipv4 ? (void *)&v4 : &v6, size);
    return CMSG_SPACE(size);
}

void mw_socket_send(mw_socket *self, const mw_endpoints *to, const uint8_t *data, size_t size) {
    if (size > MW_SOCKET_DATAGRAM_BYTES) return;
    if (self->queued == self->bundle) mw_socket_flush(self);
    buffer *item = &self->buffers[self->bundle + self->queued];
    memcpy(item->data, data, size);
    bool has_local = memcmp(to->local, (uint8_t[MW_IP_BYTES]){0}, MW_IP_BYTES) != 0;
    size_t control_size = has_local ? write_local((void *)item->control, mw_is_ipv4(&to->remote), to->local) : 0;
    self->out[self->queued++].msg_hdr =
        describe(item, mw_address_to_system(&to->remote, &item->address), size, control_size);
}

void mw_socket_flush(mw_socket *self) {
    for (unsigned next = 0; next < self->queued;) {
        int sent = sendmmsg(self->descriptor, &self->out[next], self->queued - next, MSG_NOSIGNAL);
        next += sent > 0 ? (unsigned)sent : 1;
    }
    self->queued = 0;
}

size_t mw_socket_capacity(const mw_socket *self) {
    int granted = 0;
    (void)getsockopt(self->descriptor, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted});
    return (size_t)granted / BUFFERED_BYTES;
}

/* Connecting a UDP socket sends nothing, but makes the kernel choose the source address. */
mw_address mw_socket_source(const mw_socket *self, const mw_address *remote) {
    mw_system_address address;
    socklen_t size = mw_address_to_system(remote, &address);
    mw_address source = {0};
    int probe = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) return source;
    if (connect(probe, &address.any, size) == 0) {
        source = local_address(probe);
        source.port = self->port;
    }
    close(probe);
    return source;
}

intptr_t mw_socket_descriptor(const mw_socket *self) {
    return self->descriptor;
}
