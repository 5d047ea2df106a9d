/* Arithmetic on the values that can be interpolated: integers, floats and vectors. See mw_type_axes. */
#pragma once

#include "wire/type.h"

/* The axes that the type lacks are 0. */
typedef struct {
    double axes[3];
} mw_numbers;

static inline bool mw_numbers_equal(mw_numbers a, mw_numbers b) {
    return a.axes[0] == b.axes[0] && a.axes[1] == b.axes[1] && a.axes[2] == b.axes[2];
}

/* Decodes a value that fits the type. False if it is nil. */
bool mw_numbers_read(const mw_type *type, mw_bytes value, mw_numbers *numbers);
/* Encodes the nearest value that the type can hold. */
void mw_numbers_write(const mw_type *type, mw_numbers numbers, mw_buf *out);
/* `to` less `from`. For an angle, that is the short way round. */
mw_numbers mw_numbers_difference(const mw_type *type, mw_numbers from, mw_numbers to);
/* `numbers` plus `change` times `factor`. */
mw_numbers mw_numbers_add(mw_numbers numbers, mw_numbers change, double factor);
/* Wraps an angle into the type's range, and clamps anything else to it. */
mw_numbers mw_numbers_confine(const mw_type *type, mw_numbers numbers);
