#include "wire/bytes.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

#define KEPT_CAPACITY (256 * MW_KIB)

mw_bytes mw_bytes_of(const char *text) {
    return (mw_bytes){(const uint8_t *)text, strlen(text)};
}

bool mw_bytes_equal(mw_bytes a, mw_bytes b) {
    return a.size == b.size && (a.size == 0 || (*a.data == *b.data && memcmp(a.data, b.data, a.size) == 0));
}

bool mw_bytes_are_utf8(mw_bytes bytes) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    for (size_t at = 0; at < bytes.size;) {
        uint32_t point = bytes.data[at++];
        if (point < 0x80) continue;
        size_t more = point >= 0xF0 ? 3 : point >= 0xE0 ? 2 : 1;
        if (point < 0xC0 || point > 0xF4 || more > bytes.size - at) return false;
        point &= 0x3FU >> more;
        for (size_t i = 0; i < more; i++, at++) {
            if ((bytes.data[at] & 0xC0) != 0x80) return false;
            point = point << 6 | (bytes.data[at] & 0x3FU);
        }
        if (point < smallest[more] || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) return false;
    }
    return true;
}

bool mw_buf_grow(mw_buf *buf, size_t size) {
    bool overflows = size > SIZE_MAX / 4 || buf->size > SIZE_MAX / 4 - size;
    size_t capacity = (buf->size + size) * 2 + 32;
    uint8_t *data = buf->failed || overflows ? NULL : realloc(buf->data, capacity);
    buf->failed = !data;
    if (!data) return false;
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

void mw_buf_clear(mw_buf *buf) {
    uint8_t *data = buf->capacity > KEPT_CAPACITY ? realloc(buf->data, MW_BUF_SMALL_BYTES) : NULL;
    if (data) *buf = (mw_buf){data, .capacity = MW_BUF_SMALL_BYTES};
    buf->size = 0;
    buf->failed = false;
}

void mw_buf_free(mw_buf *buf) {
    free(buf->data);
    *buf = (mw_buf){0};
}

size_t mw_put_uint(uint8_t *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) out[size++] = (uint8_t)(value | 0x80);
    out[size] = (uint8_t)value;
    return size + 1;
}

void mw_write_long_uint(mw_buf *buf, uint64_t value) {
    uint8_t *out = mw_buf_extend(buf, MW_MAX_UINT_BYTES);
    if (out) buf->size -= MW_MAX_UINT_BYTES - mw_put_uint(out, value);
}

void mw_write_int(mw_buf *buf, int64_t value) {
    mw_write_uint(buf, mw_zigzag(value));
}

void mw_write_f64(mw_buf *buf, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint8_t *out = mw_buf_extend(buf, sizeof bits);
    if (out) mw_store_u64(out, bits);
}

void mw_write_raw(mw_buf *buf, mw_bytes bytes) {
    uint8_t *out = bytes.size ? mw_buf_extend(buf, bytes.size) : NULL;
    if (out) memcpy(out, bytes.data, bytes.size);
}

void mw_write_blob(mw_buf *buf, mw_bytes bytes) {
    mw_write_uint(buf, bytes.size);
    mw_write_raw(buf, bytes);
}

void mw_reader_fail(mw_reader *reader) {
    reader->failed = true;
    reader->left = 0;
}

mw_bytes mw_read_raw(mw_reader *reader, size_t size) {
    if (size > reader->left) mw_reader_fail(reader);
    if (reader->failed || size == 0) return mw_bytes_of("");
    mw_bytes bytes = {reader->next, size};
    reader->next += size;
    reader->left -= size;
    return bytes;
}

uint8_t mw_read_byte(mw_reader *reader) {
    return mw_read_raw(reader, 1).data[0];
}

uint64_t mw_read_long_uint(mw_reader *reader, uint64_t max) {
    const uint8_t *bytes = reader->next;
    size_t most = reader->left < 10 ? reader->left : 10;
    uint64_t value = 0;
    for (size_t i = 0; i < most; i++) {
        value |= (uint64_t)(bytes[i] & 0x7F) << 7 * i;
        if (bytes[i] & 0x80) continue;
        bool padded = bytes[i] == 0 && i > 0, overflowed = i == 9 && bytes[i] > 1;
        if (padded || overflowed || value > max) break;
        reader->next += i + 1;
        reader->left -= i + 1;
        return value;
    }
    mw_reader_fail(reader);
    return 0;
}

int64_t mw_read_int(mw_reader *reader) {
    return mw_unzigzag(mw_read_uint(reader, UINT64_MAX));
}

double mw_read_f64(mw_reader *reader) {
    mw_bytes bytes = mw_read_raw(reader, 8);
    uint64_t bits = bytes.size ? mw_load_u64(bytes.data) : 0;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

mw_bytes mw_read_blob(mw_reader *reader, size_t max_size) {
    return mw_read_raw(reader, (size_t)mw_read_uint(reader, max_size));
}
