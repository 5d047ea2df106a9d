#pragma once

#include "wire/bytes.h"

/* Reads the input as a STUN request, and as what a browser sends on a WebSocket. */
void fuzz_gateway(mw_bytes bytes);
