/* `moonwire.simnet`: a simulated network and clock, for specs. Once the module is loaded, every new link of the process
 * has a simulated carrier and no socket, so loss meets the same ENet, resends and timeouts as on a real network.
 * Each carrier is a port of 127.0.0.1. */
#include <lauxlib.h>
#include <stdlib.h>

#include "app/app.h"
#include "base/limits.h"
#include "base/map.h"
#include "link/route.h"

#define MAX_MACHINES 64
#define MAX_WAITING 2000 /* datagrams for one carrier; more are dropped, as by a full receive buffer */

/* Each socket gets a seed of its own. Otherwise a client that calls again would lose the same datagrams as before, and
 * a call that had failed once would fail for ever. */
#define SEED_STRIDE 0x9E3779B97F4A7C15ULL

typedef struct in_flight {
    struct in_flight *next;
    uint64_t due_ns;
    uint16_t from;
    size_t size;
    uint8_t data[];
} in_flight;

/* What happens to the datagrams to and from one client. */
typedef struct {
    double latency_s, jitter_s, loss, duplicates;
    uint64_t seed;
} conditions;

typedef struct {
    mw_carrier carrier;
    conditions link;
    bool listens;
    unsigned machine;     /* the one that was current when it was last read */
    in_flight *first;     /* ordered by due time */
    in_flight *delivered; /* kept until the next receive */
    size_t waiting;
} endpoint;

static struct {
    mw_map endpoints; /* by port */
    uint16_t last_port;
    uint64_t now_ns;
    conditions next_link;
    unsigned machine;                   /* the current one */
    uint64_t unreachable[MAX_MACHINES]; /* for each machine, a bit for each that its datagrams do not reach */
    lua_Integer sent, lost, duplicated;
} net;

/* Returns a random number from 0 up to 1. */
static double chance(conditions *link) {
    link->seed = link->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(link->seed >> 11) / 0x1p53;
}

static endpoint *endpoint_at(uint16_t port) {
    return port ? mw_map_get(&net.endpoints, port) : NULL;
}

static mw_address address_of(uint16_t port) {
    return (mw_address){{MW_IPV4_PREFIX, 127, 0, 0, 1}, .port = port};
}

static bool take_free_port(endpoint *self) {
    do net.last_port++;
    while (net.last_port == 0 || endpoint_at(net.last_port));
    if (!mw_map_put(&net.endpoints, net.last_port, self)) return false;
    self->carrier.port = net.last_port;
    return true;
}

static bool simulated_receive(mw_carrier *carrier, mw_datagram *datagram) {
    endpoint *self = (endpoint *)carrier;
    in_flight *item = self->first;
    self->machine = net.machine;
    free(self->delivered);
    self->delivered = NULL;
    if (!item || item->due_ns > net.now_ns) return false;
    self->first = item->next;
    self->waiting--;
    self->delivered = item;
    *datagram = (mw_datagram){{{address_of(item->from)}}, item->data, item->size};
    return true;
}

static void deliver(endpoint *to, conditions *link, uint16_t from, const void *data, size_t size) {
    in_flight *item = to->waiting < MAX_WAITING ? malloc(sizeof *item + size) : NULL;
    if (!item) return;
    double delay_s = link->latency_s + (2 * chance(link) - 1) * link->jitter_s;
    *item = (in_flight){NULL, net.now_ns + (delay_s > 0 ? (uint64_t)(delay_s * MW_NS_PER_S) : 0), from, size};
    memcpy(item->data, data, size);
    in_flight **at = &to->first;
    while (*at && (*at)->due_ns <= item->due_ns) at = &(*at)->next;
    item->next = *at;
    *at = item;
    to->waiting++;
}

static void simulated_send(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    endpoint *from = (endpoint *)carrier, *to = endpoint_at((uint16_t)route->udp.remote.port);
    if (!to || net.unreachable[from->machine] >> to->machine & 1) return;
    conditions *link = from->listens ? &to->link : &from->link;
    net.sent++;
    if (chance(link) < link->loss) {
        net.lost++;
        return;
    }
    deliver(to, link, carrier->port, data, size);
    if (chance(link) >= link->duplicates) return;
    net.duplicated++;
    deliver(to, link, carrier->port, data, size);
}

static void simulated_flush(mw_carrier *carrier) {
    (void)carrier;
}

static void simulated_close(mw_carrier *carrier) {
    endpoint *self = (endpoint *)carrier;
    for (in_flight *item = self->first, *next; item; item = next) {
        next = item->next;
        free(item);
    }
    mw_map_remove(&net.endpoints, carrier->port);
    if (!net.endpoints.count) mw_map_free(&net.endpoints);
    free(self->delivered);
    free(self);
}

static mw_address simulated_source(mw_carrier *carrier, const mw_address *remote) {
    (void)remote;
    return address_of(carrier->port);
}

static uint64_t simulated_now_ns(void) {
    return net.now_ns;
}

static mw_carrier *simulated_open(const mw_addresses *local) {
    static const mw_carrier_ops ops = {simulated_receive, simulated_send, simulated_flush, simulated_close,
                                       simulated_source};
    endpoint *self = malloc(sizeof *self);
    if (!self) return NULL;
    *self = (endpoint){
        {&ops, simulated_now_ns, .capacity = MAX_WAITING / 4}, net.next_link, local != NULL, .machine = net.machine};
    net.next_link.seed += SEED_STRIDE;
    if (take_free_port(self)) return &self->carrier;
    free(self);
    return NULL;
}

static int simnet_set_time(lua_State *L) {
    net.now_ns = (uint64_t)luaL_checkinteger(L, 1);
    return 0;
}

static int simnet_set_link(lua_State *L) {
    net.next_link = (conditions){luaL_checknumber(L, 1), luaL_checknumber(L, 2), luaL_checknumber(L, 3),
                                 luaL_checknumber(L, 4), (uint64_t)luaL_checkinteger(L, 5)};
    return 0;
}

static int simnet_set_port(lua_State *L) {
    net.last_port = (uint16_t)(luaL_checkinteger(L, 1) - 1);
    return 0;
}

static unsigned check_machine(lua_State *L, int index) {
    lua_Integer machine = luaL_checkinteger(L, index);
    luaL_argcheck(L, machine >= 0 && machine < MAX_MACHINES, index, "no such machine");
    return (unsigned)machine;
}

static int simnet_set_machine(lua_State *L) {
    net.machine = check_machine(L, 1);
    return 0;
}

static int simnet_block(lua_State *L) {
    uint64_t *unreachable = &net.unreachable[check_machine(L, 1)], bit = 1ULL << check_machine(L, 2);
    *unreachable = lua_toboolean(L, 3) ? *unreachable | bit : *unreachable & ~bit;
    return 0;
}

static int simnet_heal(lua_State *L) {
    (void)L;
    memset(net.unreachable, 0, sizeof net.unreachable);
    return 0;
}

static int simnet_rebind(lua_State *L) {
    uint16_t port = (uint16_t)luaL_checkinteger(L, 1);
    endpoint *self = endpoint_at(port);
    if (!self) return 0;
    if (!take_free_port(self)) return luaL_error(L, "not enough memory");
    mw_map_remove(&net.endpoints, port);
    lua_pushinteger(L, self->carrier.port);
    return 1;
}

static int simnet_counts(lua_State *L) {
    lua_pushinteger(L, net.sent);
    lua_pushinteger(L, net.lost);
    lua_pushinteger(L, net.duplicated);
    return 3;
}

int luaopen_moonwire_simnet(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"set_time", simnet_set_time},       {"set_link", simnet_set_link}, {"set_port", simnet_set_port},
        {"set_machine", simnet_set_machine}, {"block", simnet_block},       {"heal", simnet_heal},
        {"rebind", simnet_rebind},           {"counts", simnet_counts},     {NULL, NULL}};
    mw_open_carrier = simulated_open;
    /* A C module that has its own copy of the core, such as spec/support/rogue.c, finds the network here. */
    lua_pushlightuserdata(L, &mw_open_carrier);
    lua_setfield(L, LUA_REGISTRYINDEX, "moonwire.simnet");
    luaL_newlib(L, functions);
    return 1;
}
