/* Runs of bits among the wire's bytes. Each byte fills from its lowest bit, and zeros pad a run's last.
 *
 *   difference   n ones and a zero, then 6 + n bits; those, plus 64 × (2^n − 1), are its zigzag form
 *
 * That is an exponential Golomb code: ±31 take 7 bits, ±95 take 9, ±223 take 11. */
#pragma once

#include "wire/bytes.h"

/* The bits that are not written yet, or that were read ahead. A zeroed one starts a run. */
typedef struct {
    uint64_t held;
    unsigned count;
} mw_bits;

/* `value` must fit `count`, which is up to 64. */
void mw_write_bits(mw_buf *buf, mw_bits *bits, uint64_t value, unsigned count);
void mw_write_difference(mw_buf *buf, mw_bits *bits, int64_t value);
void mw_write_padding(mw_buf *buf, mw_bits *bits);

uint64_t mw_read_bits(mw_reader *reader, mw_bits *bits, unsigned count);
int64_t mw_read_difference(mw_reader *reader, mw_bits *bits);
/* Fails the reader unless it is zeros. */
void mw_read_padding(mw_reader *reader, mw_bits *bits);
