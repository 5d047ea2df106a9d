#include "os/system_address.h"

socklen_t mw_address_to_system(const mw_address *address, mw_system_address *out) {
    uint16_t port = htons((uint16_t)address->port);
    if (mw_is_ipv4(address)) {
        out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
        memcpy(&out->v4.sin_addr, address->ip + MW_IPV4_AT, 4);
        return sizeof out->v4;
    }
    out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port, .sin6_scope_id = address->zone};
    memcpy(&out->v6.sin6_addr, address->ip, MW_IP_BYTES);
    return sizeof out->v6;
}

mw_address mw_address_from_system(const void *system) {
    const struct sockaddr_in *v4 = system;
    const struct sockaddr_in6 *v6 = system;
    bool is_ipv4 = v4->sin_family == AF_INET;
    mw_address address = {{MW_IPV4_PREFIX}, is_ipv4 ? 0 : v6->sin6_scope_id, ntohs(v4->sin_port)};
    if (is_ipv4) memcpy(address.ip + MW_IPV4_AT, &v4->sin_addr, 4);
    else memcpy(address.ip, &v6->sin6_addr, MW_IP_BYTES);
    return address;
}
