#include "os/resolve.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/system_address.h"
#include "os/thread.h"

struct mw_lookup {
    atomic_int owners; /* the caller, and the thread until it has finished */
    mw_name name;
    mw_addresses found;
};

/* Reads an IP address, which needs no lookup. Returns false for a name. */
static bool read_ip(const mw_name *name, mw_addresses *found) {
    mw_address *address = &found->items[0];
    *address = (mw_address){{MW_IPV4_PREFIX}, .port = name->port};
    found->count = inet_pton(AF_INET, name->host, address->ip + MW_IP_BYTES - 4) == 1 ||
                   inet_pton(AF_INET6, name->host, address->ip) == 1;
    return found->count > 0;
}

void mw_resolve(const mw_name *name, mw_addresses *found) {
    struct addrinfo *list;
    mw_sockets_start();
    if (read_ip(name, found) ||
        getaddrinfo(name->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &list) != 0)
        return;
    for (const struct addrinfo *item = list; item && found->count < MW_MAX_NAME_ADDRESSES; item = item->ai_next) {
        found->items[found->count] = mw_address_from_system(item->ai_addr);
        found->items[found->count++].port = name->port;
    }
    freeaddrinfo(list);
}

static void *look_up(void *context) {
    mw_lookup *lookup = context;
    mw_resolve(&lookup->name, &lookup->found);
    mw_lookup_free(lookup);
    return NULL;
}

mw_lookup *mw_lookup_start(const mw_name *name) {
    mw_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup) return NULL;
    lookup->name = *name;
    bool is_ip = read_ip(name, &lookup->found);
    atomic_init(&lookup->owners, is_ip ? 1 : 2);
    if (is_ip) return lookup;
    mw_thread *thread = mw_thread_start(look_up, lookup);
    if (!thread) {
        free(lookup);
        return NULL;
    }
    mw_thread_detach(thread);
    return lookup;
}

const mw_addresses *mw_lookup_result(const mw_lookup *lookup) {
    return atomic_load(&lookup->owners) == 1 ? &lookup->found : NULL;
}

void mw_lookup_free(mw_lookup *lookup) {
    if (lookup && atomic_fetch_sub(&lookup->owners, 1) == 1) free(lookup);
}

void mw_address_text(const mw_address *address, char text[MW_ADDRESS_TEXT_BYTES]) {
    char ip[INET6_ADDRSTRLEN] = "";
    unsigned port = (uint16_t)address->port;
    bool is_ipv4 = mw_is_ipv4(address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, address->ip + (is_ipv4 ? MW_IP_BYTES - 4 : 0), ip, sizeof ip);
    if (address->zone) (void)snprintf(text, MW_ADDRESS_TEXT_BYTES, "[%s%%%u]:%u", ip, (unsigned)address->zone, port);
    else (void)snprintf(text, MW_ADDRESS_TEXT_BYTES, is_ipv4 ? "%s:%u" : "[%s]:%u", ip, port);
}
