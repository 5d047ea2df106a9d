/* The floor: bare ENet that seals and sends a given number of datagrams, and opens those that it gets.
 *
 *   floor serve PEERS HZ DATAGRAMS BYTES    each tick, DATAGRAMS (it may be a fraction) to each peer
 *   floor load  PEERS HZ PORT               each peer sends HZ small ones a second
 *   floor play  PEERS HZ PORT BYTES         likewise, each of this size and in a datagram of its own
 *   floor forward PEERS HZ                  each tick, sends each peer the others' voice frames, in one sealed packet
 *   floor speak PEERS SPEAKERS PORT         each speaker sends 50 frames a second, at their own moment
 *
 * A line on standard input is answered with the counts so far. */
#include <enet/enet.h>
#include <poll.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TAG_BYTES crypto_aead_chacha20poly1305_ietf_ABYTES
#define INPUT_BYTES 32
#define LOAD_HZ 20
#define CONNECTS_PER_TICK 50
#define PING_MS 2000
#define SPEAK_HZ 250
#define FRAMES_PER_S 50
#define FRAME_BYTES 63  /* a header, and 24 kbit/s of Opus */
#define SPEAKER_BYTES 3 /* that a server puts before each frame */
#define COUNTER_BYTES 2 /* that a sealed packet starts with; here they are zeros inside the seal */
#define BUNDLE_BYTES 1140

static const uint8_t key[32], nonce[12], plain[ENET_PROTOCOL_MAXIMUM_MTU];
static unsigned long ticks, sent, opened, opened_bytes, connected, peer_count;
static enet_uint32 packet_flags;

/* When forwarding: for each peer, the frames that wait for the end of the tick. */
static struct bundle {
    size_t size;
    uint8_t data[BUNDLE_BYTES];
} * bundles;

static void seal_and_send(ENetPeer *peer, const uint8_t *data, size_t size) {
    ENetPacket *packet = enet_packet_create(NULL, size + TAG_BYTES, packet_flags);
    crypto_aead_chacha20poly1305_ietf_encrypt(packet->data, NULL, data, size, NULL, 0, NULL, nonce, key);
    if (enet_peer_send(peer, 0, packet) == 0) sent++;
    else enet_packet_destroy(packet);
}

static void send_sealed(ENetPeer *peer, size_t size) {
    seal_and_send(peer, plain, size - TAG_BYTES);
}

static void send_bundle(ENetHost *host, size_t peer) {
    if (bundles[peer].size) seal_and_send(&host->peers[peer], bundles[peer].data, COUNTER_BYTES + bundles[peer].size);
    bundles[peer].size = 0;
}

static void bundle_frame(ENetHost *host, const ENetPeer *speaker, const uint8_t *frame) {
    for (size_t i = 0; i < peer_count; i++) {
        if (&host->peers[i] == speaker) continue;
        if (COUNTER_BYTES + bundles[i].size + SPEAKER_BYTES + FRAME_BYTES > BUNDLE_BYTES) send_bundle(host, i);
        memcpy(bundles[i].data + COUNTER_BYTES + bundles[i].size + SPEAKER_BYTES, frame, FRAME_BYTES);
        bundles[i].size += SPEAKER_BYTES + FRAME_BYTES;
    }
}

static void drain(ENetHost *host) {
    for (ENetEvent event; enet_host_service(host, &event, 0) > 0;) {
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            enet_peer_throttle_configure(event.peer, 5000, 2, 0);
            enet_peer_ping_interval(event.peer, PING_MS);
            if (++connected == peer_count) (void)printf("all %lu have joined\n", connected);
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            ENetPacket *packet = event.packet;
            opened += crypto_aead_chacha20poly1305_ietf_decrypt(packet->data, NULL, NULL, packet->data,
                                                                packet->dataLength, NULL, 0, nonce, key) == 0;
            opened_bytes += packet->dataLength - TAG_BYTES;
            if (bundles && packet->dataLength == COUNTER_BYTES + FRAME_BYTES + TAG_BYTES)
                bundle_frame(host, event.peer, packet->data + COUNTER_BYTES);
            enet_packet_destroy(packet);
        }
    }
}

/* Sleeps until the next tick. False once standard input has ended. */
static bool await_tick(double hz) {
    static struct timespec due;
    if (!ticks++) clock_gettime(CLOCK_MONOTONIC, &due);
    due.tv_nsec += (long)(1e9 / hz);
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    char line[64];
    if (poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0) return true;
    if (read(0, line, sizeof line) <= 0) return false;
    unsigned long frames = (opened_bytes - opened * COUNTER_BYTES) / (SPEAKER_BYTES + FRAME_BYTES);
    return printf("{\"ticks\":%lu,\"sent\":%lu,\"opened\":%lu,\"frames\":%lu}\n", ticks, sent, opened, frames) > 0;
}

/* How many a peer is due in this tick, at a rate that need not be whole. Peers take turns. */
static unsigned long share(size_t peer, double per_tick) {
    return (unsigned long)((double)(ticks + peer + 1) * per_tick) - (unsigned long)((double)(ticks + peer) * per_tick);
}

static int serve(ENetAddress address, double hz, double datagrams, size_t size) {
    ENetHost *host = enet_host_create(&address, peer_count, 1, 0, 0);
    if (!host || size < TAG_BYTES || size > sizeof plain) return 1;
    enet_socket_set_option(host->socket, ENET_SOCKOPT_RCVBUF, 4 << 20);
    (void)printf("listening on 127.0.0.1:%u\n", host->address.port);
    while (await_tick(hz)) {
        drain(host);
        for (size_t i = 0; connected == peer_count && i < peer_count; i++) {
            for (unsigned long n = share(i, datagrams); n > 0; n--) send_sealed(&host->peers[i], size);
            if (bundles) send_bundle(host, i);
        }
        enet_host_flush(host);
    }
    return 0;
}

/* The first `senders` peers each send `hz` packets of this size a second. */
static int load(ENetAddress address, double tick_hz, size_t senders, double hz, size_t size) {
    static ENetHost *hosts[ENET_PROTOCOL_MAXIMUM_PEER_ID];
    for (size_t started = 0; await_tick(tick_hz);) {
        for (; started < peer_count && started < connected + CONNECTS_PER_TICK; started++) {
            hosts[started] = enet_host_create(NULL, 1, 1, 0, 0);
            if (!hosts[started] || !enet_host_connect(hosts[started], &address, 1, 0)) return 1;
        }
        for (size_t i = 0; i < started; i++) {
            for (unsigned long n = i < senders ? share(i, hz / tick_hz) : 0; n > 0; n--)
                send_sealed(hosts[i]->peers, size);
            drain(hosts[i]);
        }
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 4 || sodium_init() < 0 || setvbuf(stdout, NULL, _IOLBF, 0) != 0) return 2;
    ENetAddress address = {.host = ENET_HOST_TO_NET_32(INADDR_LOOPBACK)};
    peer_count = strtoul(argv[2], NULL, 10);
    if (peer_count > ENET_PROTOCOL_MAXIMUM_PEER_ID) return 2;
    if (argc == 6 && strcmp(argv[1], "play") == 0) {
        double hz = strtod(argv[3], NULL);
        size_t size = strtoul(argv[5], NULL, 10);
        address.port = (enet_uint16)strtoul(argv[4], NULL, 10);
        return size < TAG_BYTES || size > sizeof plain ? 2 : load(address, hz, peer_count, hz, size);
    }
    if (argc == 6) return serve(address, strtod(argv[3], NULL), strtod(argv[4], NULL), strtoul(argv[5], NULL, 10));
    if (strcmp(argv[1], "load") != 0) packet_flags = ENET_PACKET_FLAG_UNSEQUENCED;
    if (argc == 4) {
        bundles = calloc(peer_count, sizeof *bundles);
        return bundles ? serve(address, strtod(argv[3], NULL), 0, TAG_BYTES) : 1;
    }
    address.port = (enet_uint16)strtoul(argv[4], NULL, 10);
    if (!packet_flags) return load(address, LOAD_HZ, peer_count, strtod(argv[3], NULL), INPUT_BYTES);
    return load(address, SPEAK_HZ, strtoul(argv[3], NULL, 10), FRAMES_PER_S, COUNTER_BYTES + FRAME_BYTES + TAG_BYTES);
}
