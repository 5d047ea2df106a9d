/* The system's own headers and form for addresses. Only core/os includes this. */
#pragma once

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#endif

#include "os/socket.h"

#define MW_IPV4_AT (MW_IP_BYTES - 4)
#define MW_RECEIVE_BUFFER_BYTES (4 << 20)
#define MW_SEND_BUFFER_BYTES (256 << 10)

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} mw_system_address;

/* Returns the size of what it has written. */
socklen_t mw_address_to_system(const mw_address *address, mw_system_address *out);

/* Must come before the system's first call about the network. It may be repeated. */
void mw_sockets_start(void);
/* Makes a socket that no child process inherits. It is negative on failure. */
intptr_t mw_system_socket(int family, int type, int protocol);
