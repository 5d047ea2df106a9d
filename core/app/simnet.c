/* `moonwire.simnet`: a simulated network and clock under the real ENet, for specs. Debian's shared ENet calls
 * these functions in place of its own. Until the module is loaded they pass each call on; after that no socket
 * is opened, and loss meets the same resends and time-outs as on a real link. */
#include <dlfcn.h>
#include <enet/enet.h>
#include <errno.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "app/app.h"
#include "app/sockets.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/timing.h"

#define EXPORT __attribute__((visibility("default")))
#define MAX_WAITING 2000 /* datagrams for one socket; more are dropped, as by a full receive buffer */

/* A simulated socket's number is this plus its port, so that a system call on it can reach no real descriptor. */
#define FIRST_SOCKET (1 << 30)

typedef struct datagram {
    struct datagram *next;
    uint64_t due_ns;
    enet_uint16 from;
    size_t size;
    uint8_t data[];
} datagram;

/* What happens to datagrams to and from a client's socket. */
typedef struct {
    double latency_s, jitter_s, loss, duplicates;
    uint64_t seed;
} weather;

typedef struct {
    weather link;
    bool listens, cut;
    datagram *first; /* by due time */
    size_t waiting;
} endpoint;

static struct {
    mw_map endpoints; /* by port */
    enet_uint16 last_port;
    uint64_t now_ns;
    weather next_link;
    bool on;
} net;

/* Until the simulation is on, returns what ENet's own function of this name does. */
#define PASS_ON(function, ...) \
    static __typeof__(function) *own; \
    if (!net.on && !own) own = (__typeof__(own))dlsym(RTLD_NEXT, #function); \
    if (!net.on) return own(__VA_ARGS__)

/* From 0 up to 1. */
static double chance(weather *link) {
    link->seed = link->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(link->seed >> 11) / 0x1p53;
}

static endpoint *endpoint_of(int port_or_socket) {
    enet_uint16 port = (enet_uint16)port_or_socket;
    return port ? mw_map_get(&net.endpoints, port) : NULL;
}

/* ENet's own reads the wall clock, and would time everyone out when that is set. */
EXPORT enet_uint32 enet_time_get(void) {
    return (enet_uint32)((net.on ? net.now_ns : mw_monotonic_ns()) / MW_NS_PER_MS);
}

EXPORT ENetSocket enet_socket_create(ENetSocketType type) {
    PASS_ON(enet_socket_create, type);
    do net.last_port++;
    while (net.last_port == 0 || endpoint_of(net.last_port));
    endpoint *created = calloc(1, sizeof *created);
    if (!created || !mw_map_put(&net.endpoints, net.last_port, created)) {
        free(created);
        return ENET_SOCKET_NULL;
    }
    created->link = net.next_link;
    return FIRST_SOCKET + net.last_port;
}

EXPORT int enet_socket_bind(ENetSocket socket, const ENetAddress *address) {
    PASS_ON(enet_socket_bind, socket, address);
    endpoint_of(socket)->listens = true;
    return 0;
}

EXPORT int enet_socket_get_address(ENetSocket socket, ENetAddress *address) {
    PASS_ON(enet_socket_get_address, socket, address);
    *address = (ENetAddress){ENET_HOST_TO_NET_32(INADDR_LOOPBACK), (enet_uint16)socket};
    return 0;
}

EXPORT int enet_socket_set_option(ENetSocket socket, ENetSocketOption option, int value) {
    PASS_ON(enet_socket_set_option, socket, option, value);
    return 0;
}

EXPORT void enet_socket_destroy(ENetSocket socket) {
    mw_sockets_forget(socket);
    PASS_ON(enet_socket_destroy, socket);
    endpoint *self = endpoint_of(socket);
    if (!self) return;
    for (datagram *item = self->first, *next; item; item = next) {
        next = item->next;
        free(item);
    }
    free(self);
    mw_map_remove(&net.endpoints, (enet_uint16)socket);
    if (!net.endpoints.count) mw_map_free(&net.endpoints);
}

static void deliver(endpoint *to, weather *link, ENetSocket from, const ENetBuffer *parts, size_t count, size_t size) {
    datagram *item = to->waiting < MAX_WAITING ? malloc(sizeof *item + size) : NULL;
    if (!item) return;
    double delay_s = link->latency_s + (2 * chance(link) - 1) * link->jitter_s;
    *item = (datagram){.due_ns = net.now_ns + (delay_s > 0 ? (uint64_t)(delay_s * MW_NS_PER_S) : 0),
                       .from = (enet_uint16)from};
    for (size_t i = 0; i < count; item->size += parts[i++].dataLength) {
        memcpy(item->data + item->size, parts[i].data, parts[i].dataLength);
    }
    datagram **at = &to->first;
    while (*at && (*at)->due_ns <= item->due_ns) at = &(*at)->next;
    item->next = *at;
    *at = item;
    to->waiting++;
}

EXPORT int enet_socket_send(ENetSocket socket, const ENetAddress *address, const ENetBuffer *parts, size_t count) {
    if (!net.on) return mw_sockets_send(socket, address, parts, count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].dataLength;
    endpoint *from = endpoint_of(socket), *to = endpoint_of(address->port);
    if (!to || to->cut || from->cut) return (int)size;
    weather *link = from->listens ? &to->link : &from->link;
    if (chance(link) < link->loss) return (int)size;
    deliver(to, link, socket, parts, count, size);
    if (chance(link) < link->duplicates) deliver(to, link, socket, parts, count, size);
    return (int)size;
}

EXPORT int enet_socket_receive(ENetSocket socket, ENetAddress *address, ENetBuffer *parts, size_t count) {
    if (!net.on && mw_sockets_can_read(socket)) return mw_sockets_receive(socket, address, parts);
    PASS_ON(enet_socket_receive, socket, address, parts, count);
    endpoint *self = endpoint_of(socket);
    datagram *item = self->first;
    if (!item || item->due_ns > net.now_ns) return errno = EWOULDBLOCK, 0;
    int size = item->size <= parts->dataLength ? (int)item->size : -1;
    if (size > 0) memcpy(parts->data, item->data, item->size);
    enet_socket_get_address(item->from, address);
    self->first = item->next;
    self->waiting--;
    free(item);
    return size;
}

EXPORT int enet_socket_wait(ENetSocket socket, enet_uint32 *condition, enet_uint32 timeout) {
    PASS_ON(enet_socket_wait, socket, condition, timeout);
    *condition = ENET_SOCKET_WAIT_NONE;
    return 0;
}

static int simnet_set_time(lua_State *L) {
    net.now_ns = (uint64_t)luaL_checkinteger(L, 1);
    return 0;
}

static int simnet_set_link(lua_State *L) {
    net.next_link = (weather){luaL_checknumber(L, 1), luaL_checknumber(L, 2), luaL_checknumber(L, 3),
                              luaL_checknumber(L, 4), (uint64_t)luaL_checkinteger(L, 5)};
    return 0;
}

static int simnet_set_port(lua_State *L) {
    net.last_port = (enet_uint16)(luaL_checkinteger(L, 1) - 1);
    return 0;
}

static int simnet_cut(lua_State *L) {
    endpoint *self = endpoint_of((int)luaL_checkinteger(L, 1));
    if (self) self->cut = lua_toboolean(L, 2);
    return 0;
}

int luaopen_moonwire_simnet(lua_State *L) {
    net.on = true;
    static const luaL_Reg functions[] = {{"set_time", simnet_set_time},
                                         {"set_link", simnet_set_link},
                                         {"set_port", simnet_set_port},
                                         {"cut", simnet_cut},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
