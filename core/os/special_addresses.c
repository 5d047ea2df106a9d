#include "os/special_addresses.h"

#define IPV4_BYTES 4
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    uint8_t prefix[MW_IP_BYTES];
    unsigned bits;
} range;

static const range special_ipv4[] = {
    {{0}, 8},                 /* this network */
    {{10}, 8},                /* private */
    {{100, 64}, 10},          /* carrier-grade NAT */
    {{127}, 8},               /* loopback */
    {{168, 63, 129, 16}, 32}, /* Azure's agent for its virtual machines */
    {{169, 254}, 16},         /* link-local, where most clouds serve their metadata */
    {{172, 16}, 12},          /* private */
    {{192, 0, 0}, 24},        /* protocol assignments */
    {{192, 0, 2}, 24},        /* documentation */
    {{192, 88, 99}, 24},      /* 6to4 relays */
    {{192, 168}, 16},         /* private */
    {{198, 18}, 15},          /* benchmarking */
    {{198, 51, 100}, 24},     /* documentation */
    {{203, 0, 113}, 24},      /* documentation */
    {{224}, 3},               /* multicast, reserved and broadcast */
};

/* In these, the last four bytes are the IPv4 address that is reached. */
static const range wrapped_ipv4[] = {{{MW_IPV4_PREFIX}, 96}, {{0, 0x64, 0xFF, 0x9B}, 96} /* NAT64 */};

static const range global_unicast = {{0x20}, 3};

/* The exceptions within `global_unicast`. */
static const range special_ipv6[] = {
    {{0x20, 0x01}, 23},             /* protocol assignments, with Teredo's tunnels */
    {{0x20, 0x01, 0x0D, 0xB8}, 32}, /* documentation */
    {{0x20, 0x02}, 16},             /* 6to4 tunnels */
    {{0x3F, 0xFF}, 20},             /* documentation */
};

static bool is_in(const uint8_t *ip, const range *ranges, size_t count) {
    for (const range *each = ranges; each < ranges + count; each++) {
        unsigned whole = each->bits / 8, rest = each->bits % 8;
        if (!memcmp(ip, each->prefix, whole) && (!rest || !((ip[whole] ^ each->prefix[whole]) >> (8 - rest))))
            return true;
    }
    return false;
}

/* An ISATAP tunnel's address ends in 0:5efe or 200:5efe, and then an IPv4 address. */
static bool is_isatap(const uint8_t *ip) {
    return (ip[8] & 0xFC) == 0 && ip[9] == 0 && ip[10] == 0x5E && ip[11] == 0xFE;
}

bool mw_is_special_address(const uint8_t ip[MW_IP_BYTES]) {
    bool ends_in_special = is_in(ip + MW_IP_BYTES - IPV4_BYTES, special_ipv4, COUNT(special_ipv4));
    if (is_in(ip, wrapped_ipv4, COUNT(wrapped_ipv4))) return ends_in_special;
    return !is_in(ip, &global_unicast, 1) || is_in(ip, special_ipv6, COUNT(special_ipv6)) ||
           (is_isatap(ip) && ends_in_special);
}
