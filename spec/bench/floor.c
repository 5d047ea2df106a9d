/* The floor: bare ENet that seals and sends a given number of datagrams, and opens those that it gets.
 *
 *   floor serve PEERS HZ DATAGRAMS BYTES    each tick, DATAGRAMS (it may be a fraction) to each peer
 *   floor load  PEERS HZ PORT               each peer sends HZ small ones a second
 *
 * A line on standard input is answered with the counts so far. */
#include <enet/enet.h>
#include <poll.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define TAG_BYTES crypto_aead_chacha20poly1305_ietf_ABYTES
#define INPUT_BYTES 32
#define LOAD_HZ 20
#define CONNECTS_PER_TICK 50
#define PING_MS 2000

static const uint8_t key[32], nonce[12], plain[ENET_PROTOCOL_MAXIMUM_MTU];
static unsigned long ticks, sent, opened, connected, peer_count;

static void send_sealed(ENetPeer *peer, size_t size) {
    ENetPacket *packet = enet_packet_create(NULL, size, 0);
    crypto_aead_chacha20poly1305_ietf_encrypt(packet->data, NULL, plain, size - TAG_BYTES, NULL, 0, NULL, nonce, key);
    if (enet_peer_send(peer, 0, packet) == 0) sent++;
    else enet_packet_destroy(packet);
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
    return printf("{\"ticks\":%lu,\"sent\":%lu,\"opened\":%lu}\n", ticks, sent, opened) > 0;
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
        }
        enet_host_flush(host);
    }
    return 0;
}

static int load(ENetAddress address, double hz) {
    static ENetHost *hosts[ENET_PROTOCOL_MAXIMUM_PEER_ID];
    for (size_t started = 0; await_tick(LOAD_HZ);) {
        for (; started < peer_count && started < connected + CONNECTS_PER_TICK; started++) {
            hosts[started] = enet_host_create(NULL, 1, 1, 0, 0);
            if (!hosts[started] || !enet_host_connect(hosts[started], &address, 1, 0)) return 1;
        }
        for (size_t i = 0; i < started; i++) {
            for (unsigned long n = share(i, hz / LOAD_HZ); n > 0; n--) send_sealed(hosts[i]->peers, INPUT_BYTES);
            drain(hosts[i]);
        }
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 5 || sodium_init() < 0 || setvbuf(stdout, NULL, _IOLBF, 0) != 0) return 2;
    ENetAddress address = {.host = ENET_HOST_TO_NET_32(INADDR_LOOPBACK)};
    peer_count = strtoul(argv[2], NULL, 10);
    if (peer_count > ENET_PROTOCOL_MAXIMUM_PEER_ID) return 2;
    if (argc == 6) return serve(address, strtod(argv[3], NULL), strtod(argv[4], NULL), strtoul(argv[5], NULL, 10));
    address.port = (enet_uint16)strtoul(argv[4], NULL, 10);
    return load(address, strtod(argv[3], NULL));
}
