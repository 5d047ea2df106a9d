#pragma once

#include "wire/bytes.h"

/* Plays a hostile server's voice through a mixer. The input is records: a byte for how many milliseconds of sound are
 * read first, a byte for the size of a packet, and that packet. */
void fuzz_playback(mw_bytes bytes);
