/* Samples, and the deltas between them.
 *
 * A sample is the `stream` fields of one entity, each encoded as usual, in order. A delta is a run of
 * bits (bits.h). It has one for each of those fields, set if it differs, and then followed by: for integers, enums,
 * and floats and vectors with a step, each number's difference; for any other, padding and the new value. */
#pragma once

#include "wire/type.h"

/* How many samples of an entity both ends remember, so that a delta can refer to one that was acknowledged. */
#define MW_SAMPLE_HISTORY 8

/* Reads past one sample and returns its bytes, failing the reader unless it fits the layout. */
mw_bytes mw_sample_check(const mw_type *layout, mw_reader *reader);

/* Both samples must fit the layout. */
void mw_sample_write_delta(const mw_type *layout, mw_bytes base, mw_bytes next, mw_buf *out);
/* Appends the sample that a delta stands for, which the caller must still check. */
void mw_sample_read_delta(const mw_type *layout, mw_bytes base, mw_reader *delta, mw_buf *out);
