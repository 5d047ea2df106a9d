#include "wire/numbers.h"

#include <math.h>

bool mw_numbers_read(const mw_type *type, mw_bytes value, mw_numbers *numbers) {
    mw_reader reader = mw_reader_of(value);
    *numbers = (mw_numbers){0};
    if (type->optional && !mw_read_byte(&reader)) return false;
    for (uint32_t i = 0; i < mw_type_axes(type) && i < 3; i++) {
        numbers->axes[i] =
            type->kind == MW_INT ? (double)mw_type_read_int(type, &reader) : mw_type_read_float(type, &reader);
    }
    return true;
}

/* A double is too coarse for the ends of the largest ranges, so the comparisons come before the conversion. */
static int64_t nearest_int(const mw_type *type, double number) {
    int64_t min = type->bounded ? type->min : INT64_MIN, max = type->bounded ? type->max : INT64_MAX;
    return number <= (double)min ? min : number >= (double)max ? max : llround(number);
}

void mw_numbers_write(const mw_type *type, mw_numbers numbers, mw_buf *out) {
    numbers = mw_numbers_confine(type, numbers);
    if (type->optional) mw_write_byte(out, 1);
    for (uint32_t i = 0; i < mw_type_axes(type) && i < 3; i++) {
        if (type->kind == MW_INT) mw_type_write_int(type, out, nearest_int(type, numbers.axes[i]));
        else mw_type_write_float(type, out, numbers.axes[i]);
    }
}

mw_numbers mw_numbers_difference(const mw_type *type, mw_numbers from, mw_numbers to) {
    mw_numbers difference = mw_numbers_add(to, from, -1);
    if (type->is_angle) difference.axes[0] = remainder(difference.axes[0], type->high - type->low);
    /* A float without a range can be infinite or NaN, and there is no way from such a value to another. */
    for (int i = 0; i < 3; i++) difference.axes[i] = isfinite(difference.axes[i]) ? difference.axes[i] : 0;
    return difference;
}

mw_numbers mw_numbers_add(mw_numbers numbers, mw_numbers change, double factor) {
    for (int i = 0; i < 3; i++) numbers.axes[i] += change.axes[i] * factor;
    return numbers;
}

mw_numbers mw_numbers_confine(const mw_type *type, mw_numbers numbers) {
    for (uint32_t i = 0; type->bounded && i < mw_type_axes(type) && i < 3; i++) {
        double number = numbers.axes[i];
        numbers.axes[i] = type->is_angle ? mw_type_wrap(type, number) : fmin(fmax(number, type->low), type->high);
    }
    return numbers;
}
