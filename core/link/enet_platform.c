#include "link/enet_platform.h"

#include <enet/enet.h>
#include <sodium.h>

/* ENet copes with an allocation that fails, but by default it aborts first. */
static void ignore_no_memory(void) {
}

void mw_enet_start(void) {
    enet_initialize_with_callbacks(ENET_VERSION, &(ENetCallbacks){.no_memory = ignore_no_memory});
}

int enet_initialize(void) {
    return 0;
}

enet_uint32 enet_host_random_seed(void) {
    return randombytes_random();
}

ENetSocket enet_socket_create(ENetSocketType type) {
    (void)type;
    return 0;
}

void enet_socket_destroy(ENetSocket socket) {
    (void)socket;
}

int enet_socket_set_option(ENetSocket socket, ENetSocketOption option, int value) {
    (void)socket, (void)option, (void)value;
    return 0;
}

/* ENet never calls the last three, since its hosts are given no address and no time to wait. */
int enet_socket_bind(ENetSocket socket, const ENetAddress *address) {
    (void)socket, (void)address;
    return -1;
}

int enet_socket_get_address(ENetSocket socket, ENetAddress *address) {
    (void)socket, (void)address;
    return -1;
}

int enet_socket_wait(ENetSocket socket, enet_uint32 *condition, enet_uint32 timeout) {
    (void)socket, (void)timeout;
    *condition = ENET_SOCKET_WAIT_NONE;
    return -1;
}
