#include "wire/sample.h"

#include "wire/bits.h"

/* How many uints make up a value of this type, or 0 if it is made of anything else. */
static uint32_t numbers_in(const mw_type *type) {
    if (type->optional) return 0;
    if (type->kind == MW_VECTOR) return type->steps ? type->size : 0;
    return type->kind == MW_INT || type->kind == MW_ENUM || (type->kind == MW_FLOAT && type->steps);
}

static const mw_type *first_type(const mw_type *layout, uint64_t mask) {
    return layout->fields[mw_first_field(mask)].type;
}

mw_bytes mw_sample_check(const mw_type *layout, mw_reader *reader) {
    mw_reader start = *reader;
    for (uint64_t rest = layout->stream_mask; rest; rest &= rest - 1)
        mw_type_check(first_type(layout, rest), reader, NULL);
    return (mw_bytes){start.next, reader->failed ? 0 : start.left - reader->left};
}

/* Reads a uint from a sample that is known to fit its layout, and so without any check. Nearly all have up to three
 * bytes. */
static inline uint64_t next_number(const uint8_t **at) {
    const uint8_t *bytes = *at;
    uint64_t value = bytes[0];
    size_t size = 1;
    if (value & 0x80) value += ((uint64_t)bytes[size++] - 1) << 7; /* the 1 clears the bit that announced it */
    if (value >> 14) value += ((uint64_t)bytes[size++] - 1) << 14;
    for (; value >> 21 && bytes[size - 1] & 0x80; size++) value += ((uint64_t)bytes[size] - 1) << 7 * size;
    *at += size;
    return value;
}

static mw_bytes next_value(const mw_type *type, const uint8_t *at, mw_bytes sample) {
    mw_reader reader = mw_reader_of((mw_bytes){at, (size_t)(sample.data + sample.size - at)});
    return mw_type_check(type, &reader, NULL);
}

void mw_sample_write_delta(const mw_type *layout, mw_bytes base, mw_bytes next, mw_buf *out) {
    mw_bits bits = {0};
    const uint8_t *old = base.data, *new = next.data;
    for (uint64_t rest = layout->stream_mask; rest; rest &= rest - 1) {
        const mw_type *type = first_type(layout, rest);
        uint32_t numbers = numbers_in(type);
        if (!numbers) {
            mw_bytes before = next_value(type, old, base), value = next_value(type, new, next);
            bool differs = !mw_bytes_equal(before, value);
            old += before.size;
            new += value.size;
            mw_write_bits(out, &bits, differs, 1);
            if (differs) mw_write_padding(out, &bits);
            if (differs) mw_write_raw(out, value);
            continue;
        }
        uint64_t differences[3], any = 0;
        for (uint32_t i = 0; i < numbers; i++) any |= differences[i] = next_number(&new) - next_number(&old);
        mw_write_bits(out, &bits, any != 0, 1);
        for (uint32_t i = 0; any && i < numbers; i++) mw_write_difference(out, &bits, (int64_t)differences[i]);
    }
    mw_write_padding(out, &bits);
}

void mw_sample_read_delta(const mw_type *layout, mw_bytes base, mw_reader *delta, mw_buf *out) {
    mw_bits bits = {0};
    mw_reader old = mw_reader_of(base);
    for (uint64_t rest = layout->stream_mask; rest; rest &= rest - 1) {
        const mw_type *type = first_type(layout, rest);
        mw_bytes before = mw_type_check(type, &old, NULL);
        uint32_t numbers = numbers_in(type);
        if (!mw_read_bits(delta, &bits, 1)) {
            mw_write_raw(out, before);
        } else if (numbers) {
            for (mw_reader from = mw_reader_of(before); numbers > 0; numbers--)
                mw_write_uint(out, mw_read_uint(&from, UINT64_MAX) + (uint64_t)mw_read_difference(delta, &bits));
        } else {
            mw_read_padding(delta, &bits);
            mw_write_raw(out, mw_type_check(type, delta, NULL));
        }
    }
    mw_read_padding(delta, &bits);
    if (!mw_reader_done(&old)) mw_reader_fail(delta);
}
