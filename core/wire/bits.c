#include "wire/bits.h"

#define LEAST_BITS 6
#define MOST_ONES (64 - LEAST_BITS)

static uint64_t ones(unsigned count) {
    return count ? UINT64_MAX >> (64 - count) : 0;
}

static void spill(mw_buf *buf, uint64_t word, size_t size) {
    uint8_t *out = mw_buf_extend(buf, sizeof word);
    if (!out) return;
    mw_store_u64(out, word);
    buf->size -= sizeof word - size;
}

void mw_write_bits(mw_buf *buf, mw_bits *bits, uint64_t value, unsigned count) {
    unsigned room = 64 - bits->count;
    bits->held |= value << bits->count;
    bits->count += count;
    if (count < room) return;
    spill(buf, bits->held, sizeof bits->held);
    *bits = (mw_bits){room < 64 ? value >> room : 0, count - room};
}

void mw_write_difference(mw_buf *buf, mw_bits *bits, int64_t value) {
    uint64_t zigzag = mw_zigzag(value);
    unsigned n = 63 - (unsigned)__builtin_clzll((zigzag >> LEAST_BITS) + 1);
    uint64_t prefix = (1ULL << n) - 1, number = zigzag - (prefix << LEAST_BITS);
    if (bits->count + 2 * n + 1 + LEAST_BITS < 64) { /* as nearly always, `held` has room for both */
        bits->held |= (prefix | number << (n + 1)) << bits->count;
        bits->count += 2 * n + 1 + LEAST_BITS;
        return;
    }
    mw_write_bits(buf, bits, prefix, n + 1);
    mw_write_bits(buf, bits, number, LEAST_BITS + n);
}

void mw_write_padding(mw_buf *buf, mw_bits *bits) {
    spill(buf, bits->held, (bits->count + 7) / 8);
    *bits = (mw_bits){0};
}

uint64_t mw_read_bits(mw_reader *reader, mw_bits *bits, unsigned count) {
    uint64_t value = bits->held, last = bits->held;
    unsigned have = bits->count, last_at = 0;
    for (; have < count; have += 8) {
        last = mw_read_byte(reader);
        last_at = have;
        value |= last << have;
    }
    *bits = (mw_bits){last >> (count - last_at), have - count};
    return value & ones(count);
}

int64_t mw_read_difference(mw_reader *reader, mw_bits *bits) {
    unsigned n = 0;
    while (mw_read_bits(reader, bits, 1)) {
        if (n++ < MOST_ONES) continue;
        mw_reader_fail(reader);
        return 0;
    }
    return mw_unzigzag(mw_read_bits(reader, bits, LEAST_BITS + n) + (ones(n) << LEAST_BITS));
}

void mw_read_padding(mw_reader *reader, mw_bits *bits) {
    if (bits->held) mw_reader_fail(reader);
    *bits = (mw_bits){0};
}
