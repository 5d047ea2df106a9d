#include "gateway/rtc.h"

#include <errno.h>
#include <sodium.h>

#include "gateway/limits.h"
#include "gateway/stun.h"

/* While its datagrams go by WebSocket, a browser is sent one byte this often on the data channel. That is how it learns
 * that the channel works, or works again. */
#define BEAT_MS 250

bool mw_rtc_listen(mw_gateway *gateway, const mw_addresses *local) {
    errno = ENOMEM;
    gateway->identity = sodium_init() < 0 ? NULL : mw_dtls_make_identity(gateway->fingerprint);
    gateway->udp = gateway->identity ? mw_udp_open(local) : NULL;
    if (!gateway->udp) return false;
    randombytes_buf(gateway->hash_key, sizeof gateway->hash_key);
    for (int is_ipv4 = 0; is_ipv4 <= 1; is_ipv4++) {
        const mw_socket *socket = mw_udp_socket(gateway->udp, is_ipv4);
        struct epoll_event event = {EPOLLIN};
        if (socket && epoll_ctl(gateway->epoll, EPOLL_CTL_ADD, (int)mw_socket_descriptor(socket), &event) != 0)
            return false;
    }
    return true;
}

void mw_rtc_stop(mw_gateway *gateway) {
    if (gateway->udp) gateway->udp->ops->close(gateway->udp);
    SSL_CTX_free(gateway->identity);
    mw_map_free(&gateway->by_rtc_route);
    gateway->udp = NULL;
    gateway->identity = NULL;
}

bool mw_rtc_prepare(mw_session *session) {
    uint8_t secret[MW_ICE_PASSWORD_BYTES / 2];
    if (sodium_init() < 0) return false;
    randombytes_buf(secret, sizeof secret);
    return sodium_bin2hex(session->password, sizeof session->password, secret, sizeof secret);
}

static uint64_t hash_route(const mw_gateway *gateway, const mw_route *route) {
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)route, sizeof *route, gateway->hash_key);
    return hash | 1;
}

static bool is_handshaking(const mw_session *session) {
    return session->channel && !mw_data_channel_is_open(session->channel);
}

/* The session goes on by WebSocket. It keeps its `rtc_route`, and so gets no second channel. */
void mw_rtc_forget(mw_session *session) {
    if (!session->channel) return;
    session->gateway->handshakes -= is_handshaking(session);
    mw_data_channel_close(session->channel);
    session->channel = NULL;
    mw_map_remove(&session->gateway->by_rtc_route, hash_route(session->gateway, &session->rtc_route));
}

static void send_datagram(void *context, mw_bytes datagram) {
    const mw_session *session = context;
    mw_carrier *udp = session->gateway->udp;
    udp->ops->send(udp, &session->rtc_route, datagram.data, datagram.size);
}

static void open_channel(mw_session *session, const mw_route *from) {
    mw_gateway *gateway = session->gateway;
    uint64_t key = hash_route(gateway, from);
    if (gateway->handshakes == MW_MAX_HANDSHAKES || mw_map_get(&gateway->by_rtc_route, key)) return;
    session->rtc_route = *from;
    session->channel = mw_data_channel_open(gateway->identity, send_datagram, mw_session_deliver, session);
    gateway->handshakes += is_handshaking(session);
    if (session->channel && !mw_map_put(&gateway->by_rtc_route, key, session)) mw_rtc_forget(session);
}

/* A session's name in ICE is its id, in 16 hex digits. */
static mw_session *find_named(const mw_gateway *gateway, mw_bytes name) {
    uint8_t id[8];
    size_t size;
    if (sodium_hex2bin(id, sizeof id, (const char *)name.data, name.size, NULL, &size, NULL) != 0 || size != sizeof id)
        return NULL;
    uint64_t number = 0;
    for (size_t i = 0; i < sizeof id; i++) number = number << 8 | id[i];
    return mw_map_get(&gateway->sessions, number);
}

static void answer_request(const mw_gateway *gateway, const mw_stun_request *request, const mw_route *from) {
    mw_session *session = find_named(gateway, request->local_name);
    if (!session || !mw_stun_is_authentic(request, session->password)) return;
    if (!session->rtc_route.udp.remote.port) open_channel(session, from);
    if (!session->channel || !mw_same_route(&session->rtc_route, from)) return;
    uint8_t answer[MW_STUN_ANSWER_BYTES];
    send_datagram(session, (mw_bytes){answer, mw_stun_answer(request, &from->udp.remote, session->password, answer)});
}

static void beat(mw_session *session) {
    session->beat_ms = 0;
    mw_rtc_send(session, (mw_bytes){(const uint8_t[]){0}, 1});
}

static void take_record(const mw_gateway *gateway, mw_bytes record, const mw_route *from) {
    mw_session *session = mw_map_get(&gateway->by_rtc_route, hash_route(gateway, from));
    if (!session || !mw_same_route(&session->rtc_route, from)) return;
    bool was_handshaking = is_handshaking(session);
    bool is_sound = (!was_handshaking || ++session->handshake_datagrams <= MW_WEB_RTC_HANDSHAKE_DATAGRAMS) &&
                    mw_data_channel_receive(session->channel, record);
    if (was_handshaking && !is_handshaking(session)) {
        session->gateway->handshakes--;
        beat(session);
    }
    if (!is_sound) mw_rtc_forget(session);
}

bool mw_rtc_read(mw_gateway *gateway) {
    mw_datagram datagram;
    mw_stun_request request;
    if (!gateway->udp || !gateway->udp->ops->receive(gateway->udp, &datagram)) return false;
    mw_bytes bytes = {datagram.data, datagram.size};
    if (mw_stun_read(bytes, &request)) answer_request(gateway, &request, &datagram.route);
    else if (bytes.size) take_record(gateway, bytes, &datagram.route);
    return true;
}

bool mw_rtc_send(const mw_session *session, mw_bytes datagram) {
    if (!session->channel || is_handshaking(session)) return false;
    mw_data_channel_send(session->channel, datagram);
    return true;
}

void mw_rtc_tend(mw_session *session, uint32_t elapsed_ms) {
    if (!is_handshaking(session)) {
        if (!session->wants_rtc && (session->beat_ms += elapsed_ms) >= BEAT_MS) beat(session);
    } else if ((session->handshake_ms += elapsed_ms) > MW_WEB_RTC_HANDSHAKE_MS) {
        mw_rtc_forget(session);
    } else {
        mw_data_channel_tend(session->channel);
    }
}
