#include "gateway/data_channel.h"

#include <errno.h>
#include <stdlib.h>
#include <usrsctp.h>

#include "base/map.h"
#include "gateway/limits.h"

#define SCTP_PORT 5000
#define BINARY_MESSAGE 53 /* WebRTC's payload protocol identifier */
#define PATH_MTU 1280     /* so that ENet's largest datagram is not split */

/* SCTP's own timeouts start at seconds. After a loss with nothing behind it, its window would be small for that long.
 */
#define LEAST_TIMEOUT_MS 300
#define MOST_TIMEOUT_MS 1000
#define ACK_DELAY_MS 100

struct mw_data_channel {
    mw_dtls dtls;
    mw_deliver_fn *send, *deliver;
    void *context;
    uintptr_t number; /* its address, as usrsctp sees it */
    struct socket *sctp;
    bool is_open;
    bool is_skipping; /* the rest of a message that is too long */
};

/* usrsctp can still name an address after its socket is closed, so an address is a number and not a pointer. */
static mw_map by_number;
static uintptr_t last_number;

static void *address_of(const mw_data_channel *self) {
    return (void *)self->number; /* NOLINT(performance-no-int-to-ptr): it is never followed */
}

static int send_packet(void *address, void *data, size_t size, uint8_t service, uint8_t dont_fragment) {
    (void)service, (void)dont_fragment;
    const mw_data_channel *self = mw_map_get(&by_number, (uintptr_t)address);
    if (self) mw_dtls_send(&self->dtls, (mw_bytes){data, size});
    return 0;
}

static void start_usrsctp(void) {
    usrsctp_init_nothreads(0, send_packet, NULL);
    usrsctp_sysctl_set_sctp_ecn_enable(false);
    usrsctp_sysctl_set_sctp_asconf_enable(false);
    usrsctp_sysctl_set_sctp_auth_enable(false);
    usrsctp_sysctl_set_sctp_reconfig_enable(false);
    usrsctp_sysctl_set_sctp_rto_initial_default(LEAST_TIMEOUT_MS);
    usrsctp_sysctl_set_sctp_rto_min_default(LEAST_TIMEOUT_MS);
    usrsctp_sysctl_set_sctp_rto_max_default(MOST_TIMEOUT_MS);
    usrsctp_sysctl_set_sctp_init_rto_max_default(MOST_TIMEOUT_MS);
    usrsctp_sysctl_set_sctp_delayed_sack_time_default(ACK_DELAY_MS);
    usrsctp_sysctl_set_sctp_max_burst_default(0); /* a tick's datagrams leave together */
    usrsctp_sysctl_set_sctp_sendspace(MW_WEB_BACKLOG_BYTES);
    usrsctp_sysctl_set_sctp_recvspace(MW_WEB_BACKLOG_BYTES);
}

#define SET_OPTION(socket, level, name, ...) \
    (usrsctp_setsockopt(socket, level, name, &(__VA_ARGS__), sizeof(__VA_ARGS__)) == 0)

/* Both ends connect at once, as WebRTC has it. */
static bool connect_sctp(mw_data_channel *self) {
    struct sockaddr_conn address = {
        .sconn_family = AF_CONN, .sconn_port = htons(SCTP_PORT), .sconn_addr = address_of(self)};
    struct sctp_paddrparams path = {.spp_pathmtu = PATH_MTU, .spp_flags = SPP_PMTUD_DISABLE | SPP_HB_DISABLE};
    struct socket *sctp = self->sctp = usrsctp_socket(AF_CONN, SOCK_STREAM, IPPROTO_SCTP, NULL, NULL, 0, NULL);
    return sctp && usrsctp_set_non_blocking(sctp, true) == 0 &&
           SET_OPTION(sctp, SOL_SOCKET, SO_LINGER, (struct linger){true, 0}) &&
           SET_OPTION(sctp, IPPROTO_SCTP, SCTP_NODELAY, (int){true}) &&
           SET_OPTION(sctp, IPPROTO_SCTP, SCTP_INITMSG, (struct sctp_initmsg){1, 1}) &&
           SET_OPTION(sctp, IPPROTO_SCTP, SCTP_PEER_ADDR_PARAMS, path) &&
           usrsctp_bind(sctp, (struct sockaddr *)&address, sizeof address) == 0 &&
           (usrsctp_connect(sctp, (struct sockaddr *)&address, sizeof address) == 0 || errno == EINPROGRESS);
}

static void send_record(void *context, mw_bytes record) {
    const mw_data_channel *self = context;
    self->send(self->context, record);
}

static void take_packet(void *context, mw_bytes packet) {
    const mw_data_channel *self = context;
    if (self->sctp) usrsctp_conninput(address_of(self), packet.data, packet.size, 0);
}

mw_data_channel *mw_data_channel_open(SSL_CTX *identity, mw_deliver_fn *send, mw_deliver_fn *deliver, void *context) {
    mw_data_channel *self = malloc(sizeof *self);
    if (!self) return NULL;
    if (!last_number) start_usrsctp();
    *self = (mw_data_channel){{send_record, take_packet, self}, send, deliver, context, ++last_number};
    usrsctp_register_address(address_of(self));
    if (mw_map_put(&by_number, self->number, self) && mw_dtls_open(&self->dtls, identity)) return self;
    mw_data_channel_close(self);
    return NULL;
}

void mw_data_channel_close(mw_data_channel *self) {
    if (!self) return;
    if (self->sctp) usrsctp_close(self->sctp);
    usrsctp_deregister_address(address_of(self));
    mw_map_remove(&by_number, self->number);
    if (!by_number.count) mw_map_free(&by_number);
    mw_dtls_close(&self->dtls);
    free(self);
}

static bool deliver_messages(mw_data_channel *self) {
    uint8_t data[MW_MAX_DATAGRAM_BYTES];
    struct sctp_rcvinfo info;
    for (;;) {
        int flags = 0;
        ssize_t size = usrsctp_recvv(self->sctp, data, sizeof data, NULL, NULL, &info, &(socklen_t){sizeof info},
                                     &(unsigned){0}, &flags);
        if (size <= 0) return size < 0 && errno == EWOULDBLOCK;
        if (flags & MSG_EOR && !self->is_skipping) self->deliver(self->context, (mw_bytes){data, (size_t)size});
        self->is_skipping = !(flags & MSG_EOR);
    }
}

bool mw_data_channel_receive(mw_data_channel *self, mw_bytes datagram) {
    if (!mw_dtls_receive(&self->dtls, datagram)) return false;
    if (!self->sctp) return !mw_dtls_is_open(&self->dtls) || connect_sctp(self);
    self->is_open = self->is_open || usrsctp_get_events(self->sctp) & SCTP_EVENT_WRITE;
    return !self->is_open || deliver_messages(self);
}

bool mw_data_channel_is_open(const mw_data_channel *self) {
    return self->is_open;
}

void mw_data_channel_send(const mw_data_channel *self, mw_bytes message) {
    struct sctp_sendv_spa how = {
        .sendv_flags = SCTP_SEND_SNDINFO_VALID | SCTP_SEND_PRINFO_VALID,
        .sendv_sndinfo = {.snd_flags = SCTP_UNORDERED, .snd_ppid = htonl(BINARY_MESSAGE)},
        .sendv_prinfo = {.pr_policy = SCTP_PR_SCTP_RTX, .pr_value = 0},
    };
    (void)usrsctp_sendv(self->sctp, message.data, message.size, NULL, 0, &how, sizeof how, SCTP_SENDV_SPA, 0);
}

void mw_data_channel_tend(const mw_data_channel *self) {
    if (!self->sctp) mw_dtls_tend(&self->dtls);
}

void mw_data_channels_pass_time(uint32_t elapsed_ms) {
    if (last_number) usrsctp_handle_timers(elapsed_ms);
}
