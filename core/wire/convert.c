#include "wire/convert.h"

static void write_ref(mw_ref ref, const mw_ref_filter *filter, mw_buf *out) {
    bool kept = ref.id && (!filter || filter->keeps(filter->context, ref));
    mw_write_byte(out, (uint8_t)(kept ? ref.tag : MW_TAG_NIL));
    if (kept) mw_write_uint(out, ref.id);
}

static void copy_value(mw_reader *in, mw_buf *out) {
    mw_reader start = *in;
    mw_value_check(in, NULL);
    mw_write_raw(out, (mw_bytes){start.next, start.left - in->left});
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
    static const char *const axes[] = {"x", "y", "z"};
    uint64_t count = type->kind == MW_LIST ? mw_read_uint(in, type->size) : 0;
    mw_write_byte(out, MW_TAG_TABLE);
    mw_write_uint(out, count);
    while (count--) mw_convert_to_plain(type->element, in, mw_type_is_ref(type->element) ? NULL : filter, out);
    for (uint32_t i = 0; type->kind == MW_VECTOR && i < type->size && i < 3; i++) {
        mw_value_write_string(out, mw_bytes_of(axes[i]));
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
    case MW_VALUE: copy_value(in, out); break;
    }
}
