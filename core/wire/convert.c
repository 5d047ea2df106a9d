#include "wire/convert.h"

#include "base/limits.h"

static void write_ref(mw_ref ref, const mw_ref_filter *filter, mw_buf *out) {
    bool kept = ref.id && (!filter || filter->keeps(filter->context, ref));
    mw_write_byte(out, (uint8_t)(kept ? ref.tag : MW_TAG_NIL));
    if (kept) mw_write_uint(out, ref.id);
}

/* A table holds no nil, so a record's field that is nil is left out. */
static void write_entry(const char *name, const mw_type *type, mw_reader *in, const mw_ref_filter *filter,
                        mw_buf *out) {
    size_t start = out->size;
    mw_value_write_string(out, mw_bytes_of(name));
    size_t value = out->size;
    mw_convert_to_plain(type, in, filter, out);
    if (!out->failed && out->data[value] == MW_TAG_NIL) out->size = start;
}

static void write_table(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out) {
    uint64_t count = type->kind == MW_LIST ? mw_read_uint(in, type->size) : 0;
    mw_write_byte(out, MW_TAG_TABLE);
    mw_write_uint(out, count);
    while (count--) mw_convert_to_plain(type->element, in, mw_type_is_ref(type->element) ? NULL : filter, out);
    for (uint32_t i = 0; type->kind == MW_VECTOR && i < type->size && i < 3; i++) {
        mw_value_write_string(out, (mw_bytes){(const uint8_t *)&"xyz"[i], 1});
        mw_value_write_float(out, mw_type_read_float(type, in));
    }
    for (uint32_t i = 0; i < type->field_count; i++)
        write_entry(type->fields[i].name, type->fields[i].type, in, filter, out);
    mw_write_byte(out, MW_TAG_NIL);
}

void mw_convert_to_plain(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out) {
    if (mw_type_has_nil_byte(type) && !mw_read_byte(in)) {
        mw_write_byte(out, MW_TAG_NIL);
        return;
    }
    switch (type->kind) {
    case MW_BOOL: mw_write_byte(out, mw_read_byte(in) ? MW_TAG_TRUE : MW_TAG_FALSE); break;
    case MW_INT: mw_value_write_int(out, mw_type_read_int(type, in)); break;
    case MW_FLOAT: mw_value_write_float(out, mw_type_read_float(type, in)); break;
    case MW_STRING:
    case MW_BYTES: mw_value_write_string(out, mw_read_blob(in, type->size)); break;
    case MW_ENUM:
        mw_value_write_string(out, mw_bytes_of(type->fields[mw_read_uint(in, type->field_count - 1)].name));
        break;
    case MW_PLAYER:
    case MW_ENTITY: write_ref(mw_type_read_ref(type, in), filter, out); break;
    case MW_VECTOR:
    case MW_LIST:
    case MW_RECORD: write_table(type, in, filter, out); break;
    case MW_VALUE: mw_write_raw(out, mw_value_read(in)); break;
    }
}

static bool read_int(const mw_type *type, mw_reader *in, mw_buf *out) {
    int64_t value = mw_read_int(in);
    mw_type_write_int(type, out, value);
    return !type->bounded || (value >= type->min && value <= type->max);
}

static bool read_float(const mw_type *type, mw_reader *in, mw_buf *out) {
    double value = mw_read_f64(in);
    if (type->bounded && !(value >= type->low && value <= type->high)) return false;
    size_t start = out->size;
    mw_type_write_float(type, out, value);
    if (!type->steps || out->failed) return true;
    return mw_type_read_float(type, &(mw_reader){out->data + start, out->size - start}) == value;
}

static bool read_string(const mw_type *type, mw_reader *in, mw_buf *out) {
    mw_bytes text = mw_read_blob(in, SIZE_MAX);
    if (type->kind == MW_ENUM) {
        int found = mw_type_find(type, text);
        mw_write_uint(out, (uint64_t)found);
        return found >= 0;
    }
    mw_write_blob(out, text);
    return text.size <= type->size && (type->kind == MW_BYTES || mw_bytes_are_utf8(text));
}

static bool read_ref(const mw_type *type, mw_tag tag, mw_reader *in, const mw_ref_filter *filter, mw_buf *out) {
    mw_ref ref = mw_type_read_ref(type, in);
    mw_write_uint(out, ref.id);
    return tag == ref.tag && (!filter || filter->keeps(filter->context, ref));
}

static bool read_list(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out) {
    uint64_t count = mw_read_uint(in, UINT64_MAX);
    if (count > type->size) return false;
    mw_write_uint(out, count);
    while (count--) {
        if (!mw_convert_from_plain(type->element, in, filter, out)) return false;
    }
    return mw_read_byte(in) == MW_TAG_NIL;
}

/* The index of the record's field or the vector's axis that has this name, or -1. */
static int find_part(const mw_type *type, mw_bytes name) {
    if (type->kind == MW_RECORD) return mw_type_find(type, name);
    return name.size == 1 && name.data[0] >= 'x' && name.data[0] < 'x' + type->size ? name.data[0] - 'x' : -1;
}

/* A record or a vector. Its parts may come in any order, and one that is left out is nil. */
static bool read_parts(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out) {
    static const uint8_t nil = MW_TAG_NIL;
    mw_bytes parts[MW_MAX_FIELDS];
    uint32_t count = type->kind == MW_VECTOR ? type->size : type->field_count;
    if (count > MW_MAX_FIELDS || mw_read_uint(in, UINT64_MAX)) return false;
    for (uint32_t i = 0; i < count; i++) parts[i] = (mw_bytes){&nil, 1};
    for (uint8_t tag; (tag = mw_read_byte(in)) != MW_TAG_NIL;) {
        int found = tag == MW_TAG_STRING ? find_part(type, mw_read_blob(in, SIZE_MAX)) : -1;
        if (found < 0) return false;
        parts[found] = mw_value_read(in);
    }
    for (uint32_t i = 0; i < count; i++) {
        mw_reader part = mw_reader_of(parts[i]);
        if (type->kind == MW_VECTOR) {
            if (mw_read_byte(&part) != MW_TAG_FLOAT || !read_float(type, &part, out)) return false;
            continue;
        }
        const mw_field *field = &type->fields[i];
        bool takes_default = parts[i].data == &nil && field->type->kind == MW_VALUE && !field->type->optional &&
                             !mw_bytes_equal(mw_cell_bytes(&field->initial), parts[i]);
        if (takes_default || !mw_convert_from_plain(field->type, &part, filter, out)) return false;
    }
    return true;
}

bool mw_convert_from_plain(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out) {
    mw_reader start = *in;
    mw_tag tag = (mw_tag)mw_read_byte(in);
    if (tag == MW_TAG_NIL) {
        mw_write_byte(out, 0);
        return type->optional || mw_type_is_ref(type) || type->kind == MW_VALUE;
    }
    if (mw_type_has_nil_byte(type)) mw_write_byte(out, 1);
    switch (type->kind) {
    case MW_BOOL: mw_write_byte(out, tag == MW_TAG_TRUE); return tag == MW_TAG_TRUE || tag == MW_TAG_FALSE;
    case MW_INT: return tag == MW_TAG_INT && read_int(type, in, out);
    case MW_FLOAT: return tag == MW_TAG_FLOAT && read_float(type, in, out);
    case MW_STRING:
    case MW_BYTES:
    case MW_ENUM: return tag == MW_TAG_STRING && read_string(type, in, out);
    case MW_PLAYER:
    case MW_ENTITY: return read_ref(type, tag, in, filter, out);
    case MW_LIST: return mw_tag_is_table(tag) && read_list(type, in, filter, out);
    case MW_VECTOR:
    case MW_RECORD: return mw_tag_is_table(tag) && read_parts(type, in, filter, out);
    case MW_VALUE: break;
    }
    *in = start;
    mw_write_raw(out, mw_value_read(in));
    return true;
}
