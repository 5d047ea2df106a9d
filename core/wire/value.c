#include "wire/value.h"

#include <math.h>

#include "base/limits.h"

static mw_tag check(mw_reader *reader, const mw_ref_visitor *visitor, int depth, bool is_key);

static void check_table(mw_reader *reader, const mw_ref_visitor *visitor, int depth) {
    if (depth > MW_MAX_VALUE_DEPTH) mw_reader_fail(reader);
    for (uint64_t n = mw_read_uint(reader, reader->left); n > 0 && !reader->failed; n--) {
        if (check(reader, visitor, depth, false) == MW_TAG_NIL) mw_reader_fail(reader);
    }
    while (check(reader, visitor, depth, true) != MW_TAG_NIL) {
        if (check(reader, visitor, depth, false) == MW_TAG_NIL) mw_reader_fail(reader);
    }
}

static mw_tag check(mw_reader *reader, const mw_ref_visitor *visitor, int depth, bool is_key) {
    mw_tag tag = (mw_tag)mw_read_uint(reader, MW_LAST_TAG);
    if (tag == MW_TAG_INT) mw_read_int(reader);
    if (tag == MW_TAG_FLOAT && isnan(mw_read_f64(reader)) && is_key) mw_reader_fail(reader);
    if (tag == MW_TAG_STRING) mw_read_blob(reader, SIZE_MAX);
    if (mw_tag_is_table(tag)) check_table(reader, visitor, depth + 1);
    if (tag == MW_TAG_ENTITY || tag == MW_TAG_PLAYER) {
        mw_ref ref = {.tag = tag, .id = mw_read_uint(reader, INT64_MAX)};
        if (ref.id == 0) mw_reader_fail(reader);
        if (visitor && !reader->failed) visitor->visit(visitor->context, ref);
    }
    return tag;
}

void mw_value_check(mw_reader *reader, const mw_ref_visitor *visitor) {
    check(reader, visitor, 0, false);
}

mw_bytes mw_value_read(mw_reader *reader) {
    mw_reader start = *reader;
    check(reader, NULL, 0, false);
    return (mw_bytes){start.next, reader->failed ? 0 : start.left - reader->left};
}

void mw_value_write_int(mw_buf *buf, int64_t value) {
    mw_write_byte(buf, MW_TAG_INT);
    mw_write_int(buf, value);
}

void mw_value_write_float(mw_buf *buf, double value) {
    mw_write_byte(buf, MW_TAG_FLOAT);
    mw_write_f64(buf, value);
}

void mw_value_write_string(mw_buf *buf, mw_bytes value) {
    mw_write_byte(buf, MW_TAG_STRING);
    mw_write_blob(buf, value);
}
