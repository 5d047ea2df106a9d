/* Writing and reading the wire's primitives.
 *
 *   uint   base-128, least significant group first, never padded
 *   int    a uint holding the zigzag form: 0, -1, 1, -2 ...
 *   f64    IEEE 754, little-endian
 *   blob   a uint length, then the bytes
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that belong to somebody else. */
typedef struct {
    const uint8_t *data;
    size_t size;
} mw_bytes;

mw_bytes mw_bytes_of(const char *text);
bool mw_bytes_equal(mw_bytes a, mw_bytes b);
/* Strict UTF-8: no overlong form, no surrogate, nothing past U+10FFFF. */
bool mw_bytes_are_utf8(mw_bytes bytes);

/* Eight bytes in little-endian order, whatever the machine's own. Compilers turn each into one instruction. */
static inline void mw_store_u64(uint8_t *out, uint64_t value) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) out[i] = (uint8_t)(value >> 8 * i);
}

static inline uint64_t mw_load_u64(const uint8_t *bytes) {
    uint64_t value = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

/* A growing output buffer; a zeroed one is empty. Running out of memory sticks in `failed` and
 * later writes do nothing, so a caller writes a whole message and checks once. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} mw_buf;

/* Makes room for `size` more bytes; false after a failure. */
bool mw_buf_grow(mw_buf *buf, size_t size);

/* Appends `size` uninitialised bytes and returns them, or NULL after a failure. */
static inline uint8_t *mw_buf_extend(mw_buf *buf, size_t size) {
    if ((buf->failed || size >= buf->capacity - buf->size) && !mw_buf_grow(buf, size)) return NULL;
    buf->size += size;
    return buf->data + buf->size - size;
}

/* Empties the buffer and forgets a failure. An unusually large block shrinks to this, which any message of
 * Moonwire's own fits without an allocation. */
#define MW_BUF_SMALL_BYTES 16384
void mw_buf_clear(mw_buf *buf);
void mw_buf_free(mw_buf *buf);

static inline mw_bytes mw_buf_bytes(const mw_buf *buf) {
    return (mw_bytes){buf->data, buf->size};
}

static inline void mw_write_byte(mw_buf *buf, uint8_t value) {
    uint8_t *out = mw_buf_extend(buf, 1);
    if (out) *out = value;
}

#define MW_MAX_UINT_BYTES 10

/* Encodes into an array that has room for the longest, and returns the size. */
size_t mw_put_uint(uint8_t *out, uint64_t value);
void mw_write_long_uint(mw_buf *buf, uint64_t value);

/* The same. Most have up to three bytes, and get no loop, since the length of a delta cannot be predicted. */
static inline void mw_write_uint(mw_buf *buf, uint64_t value) {
    if (value >> 21 || buf->failed || buf->capacity - buf->size <= 3) {
        mw_write_long_uint(buf, value);
        return;
    }
    uint8_t *out = buf->data + buf->size;
    size_t second = value >= 1 << 7, third = value >= 1 << 14;
    buf->size += 1 + second + third;
    out[0] = (uint8_t)((value & 0x7F) | second << 7);
    out[1] = (uint8_t)((value >> 7 & 0x7F) | third << 7);
    out[2] = (uint8_t)(value >> 14);
}

/* A uint's encoding in the low bytes of a word, for mw_store_u64. */
typedef struct {
    uint64_t word;
    size_t size; /* 0 if it takes more than a word */
} mw_packed_uint;

/* Spreads the groups of seven bits over the bytes by halves, with no loop and no call. */
static inline mw_packed_uint mw_pack_uint(uint64_t value) {
    if (value >> 56) return (mw_packed_uint){0};
    size_t size = (size_t)(70 - __builtin_clzll(value | 1)) / 7;
    value = (value & 0x000000000FFFFFFF) | (value << 4 & 0x0FFFFFFF00000000);
    value = (value & 0x00003FFF00003FFF) | (value << 2 & 0x3FFF00003FFF0000);
    value = (value & 0x007F007F007F007F) | (value << 1 & 0x7F007F007F007F00);
    return (mw_packed_uint){value | 0x0080808080808080ULL >> 8 * (8 - size), size};
}

static inline uint64_t mw_zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ -((uint64_t)value >> 63);
}

static inline int64_t mw_unzigzag(uint64_t zigzag) {
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

void mw_write_int(mw_buf *buf, int64_t value);
void mw_write_f64(mw_buf *buf, double value);
void mw_write_raw(mw_buf *buf, mw_bytes bytes);
void mw_write_blob(mw_buf *buf, mw_bytes bytes);

/* Bounded reads from bytes a peer sent. Never allocates. The first fault sticks and later reads
 * return zero, so a caller decodes a whole message and checks `failed` once, before acting on it. */
typedef struct {
    const uint8_t *next;
    size_t left;
    bool failed;
    bool finite; /* a schema's floats must be. Set for what a client sent, since NaN slips past a mod's comparisons */
} mw_reader;

static inline mw_reader mw_reader_of(mw_bytes bytes) {
    return (mw_reader){bytes.data, bytes.size, false};
}

/* Whether everything was read, without a fault. */
static inline bool mw_reader_done(const mw_reader *reader) {
    return !reader->failed && reader->left == 0;
}

void mw_reader_fail(mw_reader *reader);
uint8_t mw_read_byte(mw_reader *reader);
/* Reads an integer in [0, max]. Padded encodings are refused, so that equal values have equal bytes. */
uint64_t mw_read_long_uint(mw_reader *reader, uint64_t max);

/* The same. Most have up to three bytes, which need no loop. */
static inline uint64_t mw_read_uint(mw_reader *reader, uint64_t max) {
    const uint8_t *bytes = reader->next;
    if (reader->left < 3) return mw_read_long_uint(reader, max);
    size_t size = bytes[0] < 0x80 ? 1 : bytes[1] < 0x80 ? 2 : 3;
    uint32_t value = ((bytes[0] & 0x7FU) | (bytes[1] & 0x7FU) << 7 | (uint32_t)bytes[2] << 14) & ~(~0U << 7 * size);
    uint8_t last = bytes[size - 1];
    if (last >= 0x80 || (last == 0 && size > 1) || value > max) return mw_read_long_uint(reader, max);
    reader->next += size;
    reader->left -= size;
    return value;
}

int64_t mw_read_int(mw_reader *reader);
double mw_read_f64(mw_reader *reader);
mw_bytes mw_read_raw(mw_reader *reader, size_t size);
mw_bytes mw_read_blob(mw_reader *reader, size_t max_size);
