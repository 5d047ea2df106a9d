#include "link/enet_platform.h"

#include <enet/enet.h>
#include <sodium.h>

struct mw_enet_allocator mw_enet_allocator = {malloc, free};

/* ENet's own version would abort if this fails, although the rest of ENet copes with NULL. */
void *enet_malloc(size_t size) {
    return mw_enet_allocator.take(size);
}

void enet_free(void *block) {
    mw_enet_allocator.give_back(block);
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
