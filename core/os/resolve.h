/* From host names to addresses, and from addresses to text. */
#pragma once

#include "os/socket.h"

#define MW_MAX_NAME_ADDRESSES 16
#define MW_ADDRESS_TEXT_BYTES 66

/* A name, or an IP address without brackets, and a port. */
typedef struct {
    char host[254];
    uint16_t port;
} mw_name;

/* In the system's order of preference. */
typedef struct {
    size_t count;
    mw_address items[MW_MAX_NAME_ADDRESSES];
} mw_addresses;

/* Blocks while the system looks the name up. A name that has no address gives none. */
void mw_resolve(const mw_name *name, mw_addresses *found);

typedef struct mw_lookup mw_lookup;

/* Runs mw_resolve on a thread of its own. Returns NULL if there is no memory for that. */
mw_lookup *mw_lookup_start(const mw_name *name);
/* Returns NULL until the lookup has finished. The result belongs to the lookup. */
const mw_addresses *mw_lookup_result(const mw_lookup *lookup);
/* Does not wait for the thread. NULL is ignored. */
void mw_lookup_free(mw_lookup *lookup);

/* Writes "192.0.2.1:9" or "[2001:db8::1]:9". */
void mw_address_text(const mw_address *address, char text[MW_ADDRESS_TEXT_BYTES]);
