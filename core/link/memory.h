/* A link between two nodes in one thread, for the host's own player, for single-player games and for tests.
 * It loses nothing, except unreliable packets that the other end is too slow to read. Both nodes must be given the same
 * clock. */
#pragma once

#include "link/link.h"

/* Makes the two ends, which report MW_LINK_CONNECTED with `code` and are destroyed separately.
 * Each packet takes `latency_ns` to cross. False means out of memory. */
bool mw_memory_link_pair(mw_link *ends[2], uint64_t latency_ns, uint32_t code);
