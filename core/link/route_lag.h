/* A carrier that makes another one worse, for `--lag`, `--jitter` and `--loss`. It lies under ENet and under a relay's
 * carrier, so resends, the measured ping and hole punching all meet it as they would a bad network. */
#pragma once

#include "link/route.h"

/* What happens to each datagram, in each direction. A zeroed one changes nothing. */
typedef struct {
    uint32_t delay_us;
    uint32_t jitter_us; /* the most by which a delay is longer or shorter, which can reorder datagrams */
    double loss;        /* the share that is dropped */
} mw_lag;

/* Takes a client's carrier, which may be NULL, even on failure. If `lag` changes nothing, returns that same carrier. */
mw_carrier *mw_lag_carrier_open(mw_carrier *inner, mw_lag lag);
