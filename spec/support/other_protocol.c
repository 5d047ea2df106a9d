/* Speaks for a Moonwire of protocol 1, on loopback, for at most five seconds.
 *   other_protocol          listens, prints its port, and turns away the first client
 *   other_protocol PORT     connects, and prints the protocol that the server closes with */
#include <enet/enet.h>
#include <stdio.h>
#include <stdlib.h>

#define CODE 0x4D570001U

int main(int argc, char **argv) {
    ENetAddress address = {.port = argc > 1 ? (enet_uint16)strtoul(argv[1], NULL, 10) : 0};
    enet_address_set_host_ip(&address, "127.0.0.1");
    ENetHost *host = enet_host_create(argc > 1 ? NULL : &address, 1, 3, 0, 0);
    if (!host) return 1;
    if (argc > 1) enet_host_connect(host, &address, 3, CODE);
    else printf("%u\n", host->address.port);
    (void)fflush(stdout);

    ENetEvent event = {0};
    for (int i = 0; i < 50 && event.type != ENET_EVENT_TYPE_DISCONNECT; i++) {
        if (enet_host_service(host, &event, 100) <= 0) continue;
        if (event.type == ENET_EVENT_TYPE_CONNECT && argc == 1) enet_peer_disconnect(event.peer, CODE);
        if (event.type == ENET_EVENT_TYPE_RECEIVE) enet_packet_destroy(event.packet);
        if (event.type == ENET_EVENT_TYPE_DISCONNECT && argc > 1) printf("protocol %u\n", event.data & 0xFFFF);
    }
    enet_host_destroy(host);
    return 0;
}
