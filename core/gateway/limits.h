/* A gateway's limits. docs/reference/limits.md lists them. */
#pragma once

#include "base/limits.h"

#define MW_WEB_READ_BYTES (16 * MW_KIB) /* from one WebSocket, in one poll */
#define MW_WEB_MESSAGES_PER_READ 1024
#define MW_WEB_BACKLOG_BYTES (128 * MW_KIB) /* unsent for one session, in the gateway and again in the kernel */
#define MW_WEB_LEASE_MS 10000               /* for which a session lasts after it was last confirmed */
#define MW_WEB_SLOW_READER_MS 20000
#define MW_WEB_RTC_HANDSHAKE_MS 10000
#define MW_WEB_RTC_HANDSHAKE_DATAGRAMS 64
#define MW_WEB_UDP_PER_POLL 8192
