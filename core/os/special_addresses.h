/* Tells the addresses of the public internet from all others. */
#pragma once

#include "os/socket.h"

/* Whether an address is private, loopback, link-local, multicast or reserved, or leads to an IPv4 address that is. */
bool mw_is_special_address(const uint8_t ip[MW_IP_BYTES]);
