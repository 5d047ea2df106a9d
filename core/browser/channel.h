/* A channel carries one connection's datagrams between the browser and a gateway (core/gateway). JavaScript implements
 * these, in imports.js. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "link/out_of_band.h"

/* Why a channel has ended. client/channel.js has the same list. */
typedef enum {
    MW_CHANNEL_IS_OPEN,
    MW_CHANNEL_UNREACHABLE,
    MW_CHANNEL_BROKEN,
    MW_CHANNEL_NO_ROOM,
    MW_CHANNEL_CROWDED,
    MW_CHANNEL_NEEDS_LINK,
} mw_channel_fate;

/* Starts connecting to the gateway at this URL, or with "" to the last one. `room` is the start of the server's key, or
 * NULL. Returns the channel's number. */
int mw_channel_open(const char *url, const uint8_t room[MW_ROOM_BYTES]);
void mw_channel_send(int channel, const void *data, size_t size);
/* Copies out the next datagram, and returns its size; or 0 if none is waiting. */
size_t mw_channel_receive(int channel, void *data, size_t capacity);
mw_channel_fate mw_channel_fate_of(int channel);
void mw_channel_close(int channel);
